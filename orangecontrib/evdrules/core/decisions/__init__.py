"""What people take away from a model: reasons, segments, scorecards and reliability."""
