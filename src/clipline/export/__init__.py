"""From an order to things that people use: videos, a page to check them on, a timeline and numbered files."""

from clipline.export.accounts import Totals
from clipline.export.folder import Kept
from clipline.export.numbered import write_numbered
from clipline.export.report import write_report
from clipline.export.timeline import write_timeline
from clipline.export.videos import Joined, Written, write_videos

__all__ = ["Joined", "Kept", "Totals", "Written", "write_numbered", "write_report", "write_timeline", "write_videos"]
