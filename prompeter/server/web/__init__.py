"""The web page. `screens/` has its routes; the modules here shape what they show, and need no request."""
