"""The constants of the pile's model. Odds are natural logarithms, and a link at 0 is as likely as ending there."""

NEVER = -50.0

# Edges. Distances are squared levels, and a step is the distance from one frame to the next.
LEAST_STEP, MOST_STEPS = 0.25, 2.0  # across a plain seam: less is one frame twice, and more is lost frames
MOVED_ON = 2.5  # four frames further in, the distance across has grown so many times
JUMP_STEPS = 5.0
RIVAL_FACTOR, COPY_LEVELS = 1.5, 1.5  # in plain levels: any other piece is so many times and so much further off
SETTLED_ODDS = 14.0

# Candidates
MAX_ALL_PAIRS = 8  # up to this many clips, every pair is measured
NEAREST = 3  # past it, so many for each description of an end, each way
MAX_OPEN_ENDS = 48  # and every pair of the ends that those leave open, if they are this few

# Habits. The shares of clips that are followed at once, after a gap, and by nothing, in the piles of training.
USUAL_SHARES = 0.3, 0.38, 0.32
USUAL_CLIPS = 30  # in the larger ones of those piles
HABIT_CLIPS = 5  # a pile of this many clips says as much of its habits as those shares do
KIND_LINKS = 0.5  # and so many links say as much of whether it loses footage
HABIT_ROUNDS = 6
SAME_LENGTH, SAME_SIZE = 0.015, 0.003  # how closely a device keeps to its length or size, as shares
MIN_FULL_SHARE = 0.35  # of a device's pieces
SHORT_ODDS = -7.0, -11.0  # of touching and of a gap, after a piece that is shorter than the rest
OTHER_FORMAT_ODDS, RARE_FORMAT_ODDS = -3.0, 1.5  # of a gap between clips that differ in format, or share a rare one

# Repeats
OVERLAP_ODDS = 12.0

# Clocks
MIN_AGREEMENT = 0.6  # with the content, for a clock to be trusted
MIN_PROVED_AGREEMENT = 0.75  # with the joins that the content proves
# Readings that all fit one another count as so many agreeing links, or in a large pile each regular step as so many.
OWN_FIT_LINKS, REGULAR_STEP_LINKS = 2, 1 / 3
JITTER_SECONDS = 0.06
MAX_MISSING_PIECES = 2
ONLY_FIT_ODDS, SHARED_FIT_ODDS = 7.0, 4.0  # a link fits the clock, where no other clip covers that time or some do
LEAST_CONTENT_ODDS = -1.0  # the most that unlike pictures can say against the only fit
ODD_GAP_ODDS = -1.5
MISFIT_TOUCH_ODDS, MISFIT_GAP_ODDS = -8.0, -14.0
COUNTER_ODDS = 4.0
UNMEASURED_ODDS = -8.0, -5.0  # for a pair that only a clock proposes: the search for alike ends passed it over
CLOCK_CANDIDATES = 32
MIN_STREAM_SEGMENTS = 10  # in a smaller pile, a few joins say too little, and all are soon looked at
MAX_RIVALLED_SHARE = 0.05  # of one stream's segments, that cover the same time as another, as a second download does
PROBED_CLIPS = 3  # if so many of a device show no clock in the picture, none does

# A link counts as touching if that explains this share of its odds, or a clock puts its gap below these seconds.
TOUCHING_SHARE, MIN_GAP_SECONDS = 0.8, 0.3
# A join below the first confidence is worth a look, and one below the second is not made.
SURE, MIN_CONFIDENCE = 0.95, 0.25
# Precedence runs a backbone, and is too weak to overturn links that are this sure.
SETTLED = 0.99
