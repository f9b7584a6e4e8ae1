"""The routes of the web page, in one module for each screen."""
