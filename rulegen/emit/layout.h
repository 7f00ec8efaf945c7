// The text of rule files: their canonical layout, and a reference page.
#pragma once

#include "core/rules/rule.h"

namespace pleat {

// Changes only white space. Comments stay, and a declaration with one inside is left as it is.
// Raises `Error` if the file does not parse.
std::string formatted(const SourcePtr& file);

// Markdown: each rule with the comment above it, by ruleset and file.
std::string reference_page(const RuleBook& book);

}  // namespace pleat
