/* Small edits that fixes and the policy editor share. They keep indentation and comments. */
#pragma once

#include "qos/config.h"

/* What a line says, without its indentation and its comment. */
struct slice rewrite_content(const struct document *document, unsigned line);
/* What the lines say, joined by blanks; to be freed. */
char *rewrite_joined(const struct document *document, struct span lines);

/* Puts `text` in the place of the lines, with the first one's indentation and comment. */
void rewrite_lines(const struct config *config, enum config_file file, struct span lines,
                   const char *text, struct edits *edits);
/* Adds a line at the end of a block of the policy, indented like its other fields. */
void rewrite_add_field(const struct config *config, const struct policy_block *block,
                       const char *text, struct edits *edits);
/* Gives a block of the policy this one value for the key. */
void rewrite_field(const struct config *config, const struct policy_block *block, const char *key,
                   const char *value, struct edits *edits);
/* Changes the SL of a ULP rule, or of a match rule's level, if it has one. */
void rewrite_rule_sl(const struct config *config, const struct match_rule *rule, unsigned sl,
                     struct edits *edits);
void rewrite_move(const struct config *config, enum config_file file, struct span lines,
                  unsigned before, struct edits *edits);
/* An item's lines and the comment lines right above, which belong to it. */
struct span rewrite_with_comments(const struct document *document, struct span lines);
