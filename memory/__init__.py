"""The store: schema, migrations, diary, messages and transcripts."""
