"""From the words of a question to its plan, by grammar."""
