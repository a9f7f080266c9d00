"""Maps, activity and notes -> episodes and their records."""
