"""Hermes' desktop panel. Hermes loads this file by its path, so it imports nothing of memflow."""

from plugins.memory.config_schema import ProviderConfigSchema, ProviderField, ProviderFieldOption


def _field(key: str, label: str, about: str, *choices: str) -> ProviderField:
    options = tuple(ProviderFieldOption(value=choice, label=choice) for choice in choices)
    kind, default = ("select", choices[0]) if choices else ("text", "")
    return ProviderField(
        key=key, label=label, kind=kind, default=default, description=about, options=options, inline=True
    )


CONFIG_SCHEMA = ProviderConfigSchema(
    name="memflow",
    label="memflow",
    fields=(
        _field("llm_model", "Extraction model", "Sees your conversations. Blank uses Hermes' own model."),
        _field("llm_base_url", "Extraction endpoint", "Any OpenAI-compatible URL."),
        _field("embedding_provider", "Embeddings", "local needs no key.", "local", "openai", "none"),
        _field("embedding_model", "Embedding model", "Blank uses the provider's default."),
        _field("embedding_base_url", "Embedding endpoint", "Any OpenAI-compatible URL."),
        _field("workspace_from", "Workspace", "Keep memory apart by project.", "hermes", "git", "folder"),
    ),
)
