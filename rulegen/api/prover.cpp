#include "pleat/prover.h"

#include "core/api/access.h"
#include "rulegen/api/shipped_files.h"
#include "rulegen/prove/doubt.h"
#include "rulegen/terminate/additions.h"
#include "rulegen/terminate/check.h"

namespace pleat {
namespace {

std::vector<std::string> names_in(const std::map<std::string, std::string>& declarations) {
    std::vector<std::string> names;
    names.reserve(declarations.size());
    for (const auto& [name, text] : declarations) names.push_back(name);
    return names;
}

Rules proved(const std::vector<SourcePtr>& files, Guards guards, Constructors constructors) {
    Context context;
    const std::vector<SourcePtr> shipped = shipped_files();
    const DialectBook read = read_additions(context, files, shipped);
    if (!read.rulesets.empty())
        throw Error(read.rulesets.front().where, "this ruleset is in a dialect",
                    "compile it with pleat_add_rules and OWN_IR");
    const RuleBook& book = read.native;
    auto state = Access::state(
        Rules({{}, book.operators, names_in(book.guards), names_in(book.constructors)},
              std::move(guards), std::move(constructors)));
    ErrorList errors;
    VerifyOptions options;
    options.limits.processes = usable_cores();
    for (const RuleVerdict& verdict : verify(book, options)) {
        if (const std::optional<Diagnostic> doubt = doubt_about(verdict)) errors.add(*doubt);
    }
    errors.throw_if_any();
    for (const RulesetText& text : book.rulesets) {
        std::vector<Diagnostic> faults = find_dead_rules(text);
        if (faults.empty())
            faults = check_termination(as_it_runs(text, book, context, shipped), options.cache);
        if (!faults.empty()) throw Error(faults);
        Ruleset& ruleset = state.rulesets.emplace_back(text.name, text.options, book.operators);
        for (const Rule& rule : text.rules) ruleset.add(rule);
    }
    return Access::rules(std::move(state));
}

}  // namespace

Rules prove_rules(std::string_view text, Guards guards, Constructors constructors,
                  std::string_view file) {
    return proved({make_source(std::string(file), std::string(text))}, std::move(guards),
                  std::move(constructors));
}

Rules load_rules(const std::string& path, Guards guards, Constructors constructors) {
    return proved(read_rule_files({path}), std::move(guards), std::move(constructors));
}

}  // namespace pleat
