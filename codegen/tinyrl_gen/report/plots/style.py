"""The colours that the plots share."""

INK, GREY, FLOOR = "#1f2933", "#9aa5b1", "#f1f4f8"
BLUE, GREEN, ORANGE, PURPLE, RED = COLOURS = ("#1565c0", "#2e7d32", "#ef6c00", "#6a1b9a", "#c62828")
