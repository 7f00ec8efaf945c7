#include "rulegen/terminate/additions.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/rules/additions.h"

namespace pleat {

DialectBook read_additions(Context& context, std::vector<SourcePtr> files,
                           const std::vector<SourcePtr>& shipped) {
    if (shipped.empty()) return read_with_dialects(context, files);
    Context apart;
    const RuleBook base = read_rules(apart, shipped);
    files.insert(files.begin(), make_source("<shipped operators>", base.operators));
    DialectBook book = read_with_dialects(context, files);
    for (const RulesetText& ruleset : book.native.rulesets) {
        const std::string_view name = joined_ruleset(ruleset.name);
        if (name.empty()) continue;
        const Location where = ruleset.options_at.source || ruleset.rules.empty()
                                   ? ruleset.options_at
                                   : ruleset.rules.front().where;
        const auto joined = std::ranges::find(base.rulesets, name, &RulesetText::name);
        if (joined == base.rulesets.end()) {
            std::vector<std::string> names;
            for (const RulesetText& each : base.rulesets) {
                if (!is_step(each.name)) names.push_back("pleat." + each.name);
            }
            throw Error(where, fmt::format("no shipped ruleset is called '{}'", name),
                        suggestion(ruleset.name, names));
        }
        if (is_step(name))
            throw Error(where, fmt::format("the ruleset {} takes no additions", name));
        if (ruleset.options == joined->options) continue;
        const std::string_view options = joined->options_at.source ? joined->options_at.text() : "";
        throw Error(
            where, fmt::format("additions to the ruleset {} cannot change its options", name),
            options.empty() ? "" : fmt::format("write: ruleset {}{}", ruleset.name, options));
    }
    return book;
}

RulesetText as_it_runs(const RulesetText& ruleset, const RuleBook& book, Context& context,
                       const std::vector<SourcePtr>& shipped) {
    const std::string_view name = joined_ruleset(ruleset.name);
    if (shipped.empty() || name.empty()) return ruleset;
    RulesetText all = ruleset;
    const auto add = [&](const RulesetText& each, std::string_view joins) {
        if (&each != &ruleset && run_together(joins, name))
            all.rules.insert(all.rules.end(), each.rules.begin(), each.rules.end());
    };
    for (const RulesetText& each : book.rulesets) add(each, joined_ruleset(each.name));
    for (const RulesetText& each : read_rules(context, shipped).rulesets) add(each, each.name);
    return all;
}

}  // namespace pleat
