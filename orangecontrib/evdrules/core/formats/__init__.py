"""The only code that knows how a rule set or a tree is stored."""
