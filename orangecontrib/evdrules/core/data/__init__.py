"""Tables as the learners take them: columns, validated rows, and what undermines a result."""
