"""What opens the homes, logs and exports of earlier formats. No new message needs any of it."""
