# What a memory knows to be on the site. One is published whenever that differs.

# When it was published.
builtin_interfaces/Time stamp
# False while a long backlog is being taken in, as after an upgrade: objects may be missing.
bool is_whole
# What is there, and what was found gone within a day of the latest sighting. Oldest first.
SiteObject[] objects
# The named places.
Place[] places
