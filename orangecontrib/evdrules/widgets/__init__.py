"""The canvas category "EVD Rules"."""

NAME = "EVD Rules"
DESCRIPTION = "Rules and trees whose probabilities hold on new data."
ICON = "icons/Category.svg"
BACKGROUND = "#BFE3DD"
PRIORITY = 120
