#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/ir/statement.h"
#include "core/term/traverse.h"
#include "rulegen/terminate/check.h"

namespace pleat {
namespace {

// Terms keep no locations, so this reads the pattern's text.
std::vector<Location> underscores_in_pattern(const Rule& rule) {
    const std::string_view text = rule.written.source->text;
    const auto is_in_word = [&](uint32_t at) {
        return std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_';
    };
    std::vector<Location> found;
    for (uint32_t at = rule.where.end; at + 1 < rule.written.end && text.substr(at, 2) != "=>";
         at++) {
        if (text[at] == '#') at = std::min<size_t>(text.find('\n', at), rule.written.end - 1);
        if (text[at] == '_' && !is_in_word(at - 1) && !is_in_word(at + 1))
            found.push_back({rule.written.source, at, at + 1});
    }
    return found;
}

// Any name that is no attribute's stands for them all, so a misspelt one matches too much.
void find_misspelt_attributes(const Rule& rule, std::vector<Diagnostic>& slips) {
    constexpr size_t shortest_telling = 6;
    std::vector<std::string> names;
    names.reserve(attribute_table.size());
    for (const AttributeInfo& each : attribute_table) names.emplace_back(each.name);
    for (const Term statement : post_order(rule.instances.front().pattern, is_statement)) {
        const Term attributes = attributes_of(statement);
        if (!attributes) continue;
        for (const Term each : list_operands(Op::List, attributes)) {
            if (!each.is(Op::Var) || each.name().size() < shortest_telling) continue;
            const std::string hint = suggestion(each.name(), names);
            if (!hint.empty())
                slips.push_back({rule.where,
                                 fmt::format("in rule '{}', '{}' stands for any attributes",
                                             rule.name, each.name()),
                                 hint});
        }
    }
}

}  // namespace

std::vector<Diagnostic> find_likely_slips(const RuleBook& book) {
    std::vector<Diagnostic> slips;
    for (const RulesetText& ruleset : book.rulesets) {
        for (const Rule& rule : ruleset.rules) {
            find_misspelt_attributes(rule, slips);
            const std::vector<Location> underscores = underscores_in_pattern(rule);
            if (rule.is_lemma || underscores.size() < 2) continue;
            slips.push_back(
                {underscores[1],
                 fmt::format("in rule '{}', each '_' must match the same term", rule.name),
                 "'_' is a name like any other; for terms that may differ, write _1 and _2"});
        }
    }
    return slips;
}

}  // namespace pleat
