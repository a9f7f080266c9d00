"""The ways in: from English, or from a language model, to a `Query`."""
