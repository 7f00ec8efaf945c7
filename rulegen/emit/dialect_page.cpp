#include "rulegen/emit/dialect_page.h"

#include <fmt/format.h>

#include "rulegen/emit/layout.h"

namespace pleat {

// A page shows only the text of declarations, so a dialect's can stand among Pleat's own.
std::string reference_page(const DialectBook& book) {
    RuleBook all = book.native;
    for (const auto& dialect : book.dialects) {
        if (!dialect->is_built_in)
            all.operators += fmt::format("\ndialect {}\n\n{}", dialect->name, dialect->text);
    }
    for (const DialectRuleset& ruleset : book.rulesets) {
        RulesetText& shown = all.rulesets.emplace_back();
        shown.name = fmt::format("{} in {}", ruleset.name, ruleset.dialect->name);
        for (const DialectRule& rule : ruleset.rules) shown.rules.push_back(rule.heading);
    }
    return reference_page(all);
}

}  // namespace pleat
