"""From a `Result` to a sentence, and to the option that says it."""
