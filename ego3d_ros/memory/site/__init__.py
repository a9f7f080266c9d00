"""Episodes and their sightings -> the site's lasting objects."""
