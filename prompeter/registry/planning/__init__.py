"""Works out the change set for each kind of change. Planning only reads, and needs no lock."""
