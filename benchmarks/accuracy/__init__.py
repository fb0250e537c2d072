"""How well reelwatch finds copies, measured from outside on any folder of videos."""
