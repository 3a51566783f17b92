"""The wording of every frame that Hermes writes, as its source has it. A new frame is added here."""

from memflow.text.patterns import lazy_pattern
from memflow.text.spans import ERASED

SUMMARIES = ("[PRIOR CONTEXT", "[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")
MERGED_SUMMARY = "[END OF PRIOR CONTEXT"
SKILL_COMMAND = "[IMPORTANT: The user has invoked the "
STEER_START = "[OUT-OF-BAND USER MESSAGE"
STEER_END = "\n[/OUT-OF-BAND USER MESSAGE]"
FILE_START = "[Content of "
END = "\n[End of attachment]"  # memflow's own mark, where Hermes writes none
BOT = "[Message from a bot]\n"  # memflow's own too: Hermes says it beside the message
KANBAN_TASK = lazy_pattern(r"work kanban task t_\w+\Z")  # all that marks a worker's session in state.db
QUOTE_CHARS = 500  # Hermes cuts a quoted message there
# The few frames that open with no bracket.
BARE_OPENINGS = (
    "You just e",
    "You've reached",
    "Continue from",
    "Microsoft G",
    "(The user",
    "What do you see",
)
LABEL = lazy_pattern(r"\[([^\]\n]{1,200})\][ \n]")

# The openings of messages that Hermes writes whole.
NUDGES = (
    r"\[System: (?:Your previous (?:response|tool call)|The previous response|Continue now"
    r"|You edited code|You are a Hermes)"
    r"|\[Your active task list|\[Planning state preserved"
    r"|You just executed tool calls but returned an empty response"
    r"|You've reached the maximum number of tool-calling iterations"
    r"|Continue from the compressed conversation context above"
)
NOTICES = (
    r"\[ASYNC (?:DELEGATION|BATCH|COMPLETE)|\[Continuing toward (?:your standing goal|this kanban task)"
    r"|\[The work looks complete, but|\[Goal set\] Continue|\[/loop wakeup|\[Heartbeat — recurring"
    r"|\[Cron delivery: |\[Cronjob \"|\[Delivered from [^\]\n]{1,80}\] |\[kanban\] \S+ t_|\[kanban\] Task "
    r"|\[IMPORTANT: (?:You are running as a scheduled cron job|The following skill\(s\)|The user launched this)"
    r"|\[CRITICAL — MESSAGE RECALLED\]|\[INTERNAL NOTIFICATION|\[Earlier conversation digest"
    r"|\[Home Assistant\] [^\n:]{1,200}: (?:changed from|turned o|HVAC mode|alarm state|triggered|cleared)"
    r"|Microsoft Graph change notification:\n"
)
# These hold a command's output, and close with a bracket.
REPORTS = (
    r"\[IMPORTANT: (?:\d+ )?(?:[Bb]ackground (?:process|subagent)|Watch[- ]pattern)"
    r"|\[SYSTEM: Background process |\[Background process \S+ (?:finished with|is still running)"
)
# Notes to the model that stand before the user's words.
NOTES = (
    r"\[Triggering message id: |\[Note: (?:model was just switched|the one-turn model override)"
    r"|\[System note: (?:The previous (?:turn|gateway)|Your previous turn|A new message|This is the user's"
    r"|The user(?:'s (?:previous )?session| invoked /| has disconnected)|You are working in)"
    r"|\[System: The (?:active model for|user has (?:changed|cleared) the)"
    r"|\[IMPORTANT: MCP servers have been reloaded"
    r"|\[Session was just handed off|\[Voice channel(?: now)?: |\[Voice input — |\[Slack app context: "
    r"|\[If you need a closer look, use |\[You can examine it with vision_analyze"
    r"|\[The user (?:sent|attached) an image but |\[The user attempted to send a"
    r"|\[The user sent (?:a voice message: |an animated sticker|an audio file attachment: "
    r"|a video attachment: |a (?:text )?document: )|\[voice message could not"
    r"|\[User (?:sent (?:an image|audio|a video|a file)|attached (?:image|file|PDF)): "
    r"|\[Telegram [\w ]{1,30} skipped: |\[Observed Telegram attachment |\[Mentioned: [^\]\n]*(?:open_id=|@all)"
    r"|\[(?:Replied-to )?(?:image|video|audio|document) '[^\n]{1,300}' saved at: |\[Image attached(?: at)?: "
    r"|\[A high-risk confirmation previously|\[This message was recalled/withdrawn|\[Photon [\w ]{1,30}"
    r"(?:received|not handled)|\[Attached image — stripped"
)
# Marks that are complete in themselves.
MARKS = (
    r"\[\d+ images?\](?= |\Z)|\[Image attachment\]\Z|\(The user sent a message with no text content\)"
    r"|\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?: [\w+/:-]{1,40})?\]"
    r"|What do you see in this image\?(?=\n\n\[Image attached|\Z)"
    r"|\[OUT-OF-BAND USER MESSAGE[^\]\n]{0,300}\]|\[Slack attachment notice\](?:\n- .*)*"
)
DESCRIPTIONS = (
    r"\[The user (?:sent an image~|attached an image(?:\. Here's what|:\n))|\[The user sent a sticker"
)
HISTORY = (
    r"\[Recent channel messages\]|\[Context around the replied-to message\]"
    r"|\[Messages prefixed with \[unverified\]|\[Observed Telegram group context|\[Thread context — "
)
HISTORY_ENDS = r"\n\[New message\]|\n\[End of thread context\]|\n\[Current addressed message[^\]\n]{0,200}\]"
SKILL_END = (
    r"\n\[Skill directory: .*\](?:\nResolve any relative paths.*)?"
    r"(?:\n\n\[Skill config .*(?:\n  .*)*\n\])?(?:\n\n\[Skill setup note: .*)?"
    r"(?:\n\n\[This skill has supporting files:\](?:\n- .*)*(?:\n\nLoad any of these with .*)?)?"
)
# What Hermes appends to the user's words. A notice there may be one that the user pasted, so it is kept.
APPENDED_CONTEXT = (
    r"\n(?:--- Attached Context ---\n|\[Slack Block Kit payload|\[Attached (?:file|image): |\n📎 "
    rf"|\n(?:{NOTICES}|{REPORTS}))"
)
APPENDED_NOTE = (
    rf"\n(?:(?:{NOTES})[^\n]*\](?=\n|\Z)|--- Context Warnings ---(?:\n- .*)*"
    r"|\[/OUT-OF-BAND USER MESSAGE\]|\[Your active task list was preserved.*(?:\n- .*)*)"
)


def may_be_framed(text: str) -> bool:
    return "[" in text or "\n--- " in text or "📎" in text or ERASED in text or text.startswith(BARE_OPENINGS)


def is_summary(text: str) -> bool:
    """Whether a compression wrote this message, in either role."""
    return text[:200].lstrip().startswith(SUMMARIES)
