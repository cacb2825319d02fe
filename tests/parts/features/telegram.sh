from_npm telegram @grammyjs/types@5.0.0
