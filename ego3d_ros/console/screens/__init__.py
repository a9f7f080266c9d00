"""One class for each tab of the console."""
