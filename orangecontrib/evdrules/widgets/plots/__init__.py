"""Drawing. Nothing here fits a model or sends a signal to the canvas."""
