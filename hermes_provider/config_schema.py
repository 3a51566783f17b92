"""Hermes' desktop panel. Hermes loads this file by its path, so it imports nothing of memflow."""

FIELDS = (  # key, label, description, then any choices. The other settings are in `memflow config`
    ("llm_model", "Extraction model", "Sees your conversations. Blank uses Hermes' own model."),
    ("llm_base_url", "Extraction endpoint", "Any OpenAI-compatible URL."),
    ("embedding_provider", "Embeddings", "local needs no key.", "local", "openai", "none"),
    ("embedding_model", "Embedding model", "Blank uses the provider's default."),
    ("embedding_base_url", "Embedding endpoint", "Any OpenAI-compatible URL."),
    ("workspace_from", "Workspace", "Keep memory apart by project.", "hermes", "git", "folder"),
)


def __getattr__(name: str) -> object:
    """Built only when the panel asks, because Hermes also runs this file at the start of every chat."""
    if name != "CONFIG_SCHEMA":
        raise AttributeError(name)
    from plugins.memory.config_schema import ProviderConfigSchema, ProviderField, ProviderFieldOption

    fields = tuple(
        ProviderField(
            key=key,
            label=label,
            kind="select" if choices else "text",
            default=choices[0] if choices else "",
            description=about,
            options=tuple(ProviderFieldOption(value=choice, label=choice) for choice in choices),
            inline=True,
        )
        for key, label, about, *choices in FIELDS
    )
    return ProviderConfigSchema(name="memflow", label="memflow", fields=fields)
