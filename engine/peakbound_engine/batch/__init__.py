"""Many rows of evidence against one network: how rows are read, and how answers are held."""
