#include "core/compile/simplify.h"

#include <fmt/format.h>

#include <chrono>

#include "core/reason/oracle.h"
#include "core/rules/rule.h"
#include "core/syntax/print.h"
#include "core/syntax/spelling.h"
#include "tools/commands.h"
#include "tools/expressions.h"

namespace pleat {
namespace {

struct Options : ExpressionOptions {
    std::vector<std::string> rule_files;
    bool solver = false;
    bool trace = false;
    bool time = false;
};

// Extra rules go first, so that they are seen to fire even where a shipped rule would.
Ruleset with_extra_rules(const std::vector<std::string>& paths) {
    Context context;
    declare_operators(context);
    const RuleBook book = read_rules(context, read_rule_files(paths));
    Ruleset rules("simplify", {}, book.operators);
    for (const RulesetText& ruleset : book.rulesets) {
        for (const Rule& rule : ruleset.rules) rules.add(rule);
    }
    rules.add(simplifier_rules());
    return rules;
}

// A context, and all that is remembered about its terms.
class Session {
public:
    Session(const Options& options, const Ruleset& rules, const Tree& tree)
        : options_(options),
          rewriter_(context_, rules, oracle_),
          elaborator_(context_, tree, FreeNames::Variables) {
        declare_operators(context_, rules);
        options.assume(elaborator_, rewriter_, oracle_.facts());
        if (!options.trace) return;
        rewriter_.observe([](const Firing& step) {
            fmt::print(stderr, "{}: {}  =>  {}\n", step.rule, expression_text(step.before),
                       expression_text(step.after));
        });
    }

    // Lines are independent, and a small context stays in the processor's cache.
    bool is_full() const { return context_.term_count() > 2400; }

    Term simplify(NodeId root) {
        const Term term = rewriter_(elaborator_.expression(root));
        if (!options_.solver || term.elem() != Elem::Bool || term.is(Op::Const)) return term;
        for (const bool value : {true, false}) {
            if (oracle_.prove(value ? term : negation(term)))
                return context_.truth(value, term.type().lanes);
        }
        return term;
    }

private:
    const Options& options_;
    Context context_;
    Oracle oracle_;
    Rewriter rewriter_;
    Elaborator elaborator_;
};

void simplify(const Options& options, const Tree& tree) {
    ErrorList errors;
    const Ruleset rules = with_extra_rules(options.rule_files);

    // The clock runs for all but the printing.
    using Clock = std::chrono::steady_clock;
    std::chrono::duration<double> took{};
    std::string text;
    std::optional<Session> session;
    for (auto root = tree.roots.begin(); root != tree.roots.end();) {
        const Clock::time_point start = Clock::now();
        session.emplace(options, rules, tree);
        std::vector<Term> results;
        do {
            errors.attempt([&] { results.push_back(session->simplify(*root)); });
        } while (++root != tree.roots.end() && !session->is_full());
        took += Clock::now() - start;
        for (const Term result : results) text += to_string(shortest_spelling(result)) + "\n";
    }
    errors.throw_if_any();
    fmt::print("{}", text);
    if (options.time) fmt::print(stderr, "seconds: {:.6f}\n", took.count());
}

}  // namespace

void add_simplify_command(CLI::App& app) {
    const auto options = std::make_shared<Options>();
    CLI::App* command =
        app.add_subcommand("simplify", "Simplify an expression, or each line of a file");
    command->footer(
        "Examples:\n  pleat simplify '(x * 8 + 5) / 4'\n  pleat simplify --assume 'n > 0' --trace "
        "'min(x, x + n)'");
    options->add_to(*command);
    command
        ->add_option("--rules", options->rule_files,
                     "Try these rules first, unproved and with no rebuild")
        ->allow_extra_args(false);
    command->add_flag("--solver", options->solver, "Ask Z3 about claims that the rules leave open");
    command->add_flag("--trace", options->trace, "Name each rule as it fires, on standard error");
    command->add_flag("--time", options->time,
                      "Print the time from syntax trees to results, on standard error");
    command->callback([options, command] { simplify(*options, options->parse(*command)); });
}

}  // namespace pleat
