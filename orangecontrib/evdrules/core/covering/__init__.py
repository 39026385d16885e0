"""The paper's covering learner. It shares the search and the null."""
