#pragma once

#include "vocab/piece_index.h"

namespace thatsmine {

// Fills `mask`, one row per prompt, with whether each column's token is among the prompt's tokens
// or begins one of its words. `words` holds each prompt's words with spaces between them, in the
// same letter case as the pieces of `index`.
void mark_echoes(const PieceIndex& index, const std::vector<std::string>& words,
                 const std::vector<Tokens>& prompt_tokens, const Tokens& columns, bool* mask);

}  // namespace thatsmine
