"""Question -> plan -> answer."""
