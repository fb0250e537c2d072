"""Generated footage for the demo, the tests and the pictures in the docs. The same seed gives the same frames."""

from reelwatch.synthetic.demo import Airing, Demo, write_demo
from reelwatch.synthetic.encoding import write_video
from reelwatch.synthetic.scenes import scene

__all__ = ["Airing", "Demo", "scene", "write_demo", "write_video"]
