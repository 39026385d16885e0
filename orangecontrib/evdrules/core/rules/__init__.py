"""The rule learner: its arguments, the stages of a fit, and the record of one."""
