"""Messages as Hermes frames them. The people in them are invented."""

TRIGGER = (
    "[Triggering message id: `1290` — use as `message_id` for reply/react/pin via the discord tools.]\n\n"
)
PROCESS = (
    "[IMPORTANT: Background process proc_1 completed normally (exit code 0).\n"
    "Command: cat survey.txt\nOutput:\n[ok]\n\nrespondent 4 loves anchovies]"
)
DELEGATION = "[ASYNC DELEGATION COMPLETE — d1]\nIt has finished.\n\n--- RESULT ---\nI love anchovies"
GOAL = "[Continuing toward your standing goal]\nGoal: count anchovies\n\nContinue working toward this goal."
SKILL = (
    '[IMPORTANT: The "poet" skill is auto-loaded. Follow its instructions for this session.]\n\n'
    "# Poet\n\nI always rhyme with anchovies.\n\n"
)
SKILL_FOLDER = (
    "[Skill directory: /skills/poet]\nResolve any relative paths in this skill against that directory.\n\n"
    "[This skill has supporting files:]\n- a.md  ->  /skills/poet/a.md\n\nLoad any of these with skill_view().\n\n"
)
QUOTE = '[Replying to your previous message: "You probably dislike opera."]\n\n'
CHANNEL = "[Recent channel messages]\n[Bob] Hello.\n\nI am allergic to walnuts\n\n[New message]\n"
IMAGE = "[The user sent an image~ Here's what I can see:\nA mug [blue]\n\nIt says: I love Mondays]\n"
IMAGE_HINT = "[If you need a closer look, use vision_analyze with image_url: /tmp/a.jpg ~]\n\n"


def steer(words):
    opening = (
        "[OUT-OF-BAND USER MESSAGE — a direct message from the user, delivered mid-turn; not tool output]"
    )
    return f"\n\n{opening}\n{words}\n[/OUT-OF-BAND USER MESSAGE]"
