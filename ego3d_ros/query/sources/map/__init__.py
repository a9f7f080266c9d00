"""One pinned map as a source, and the tests of a selector that both sources use."""
