#include "core/compile/simplify.h"

#include <fmt/format.h>

#include <chrono>

#include "core/elaborate/elaborate.h"
#include "core/reason/oracle.h"
#include "core/rules/rule.h"
#include "core/syntax/print.h"
#include "tools/commands.h"

namespace pleat {
namespace {

struct Options {
    std::string expression;
    std::string file;
    std::vector<std::string> assumptions;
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
        for (const std::string& text : options.assumptions) assume(text);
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
    // A type written in an assumption holds in the expressions too.
    void assume(const std::string& text) {
        ErrorList errors;
        const Tree tree = parse_expression(make_source("--assume", text), errors);
        errors.throw_if_any();
        Elaborator elaborator(context_, tree, FreeNames::Variables);
        for (const Term variable : typed_) elaborator.bind(variable.name(), variable);
        const Term fact = elaborator.expression(tree.roots[0], Elem::Bool);
        for (const Term variable : free_variables(fact)) {
            if (variable.type() == Elem::Index) continue;
            typed_.push_back(variable);
            elaborator_.bind(variable.name(), variable);
        }
        oracle_.facts().assume(rewriter_(fact));
    }

    const Options& options_;
    Context context_;
    Oracle oracle_;
    Rewriter rewriter_;
    Elaborator elaborator_;
    std::vector<Term> typed_;
};

void simplify(const Options& options) {
    ErrorList errors;
    const Tree tree =
        options.file.empty()
            ? parse_expression(make_source("<expression>", options.expression), errors)
            : parse_lines(read_source(options.file), errors);
    errors.throw_if_any();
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
        for (const Term result : results) text += to_string(result) + "\n";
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
    command->add_option("expression", options->expression, "In quotes");
    // `-x + 1` looks like an option, so whatever no option claims is the expression too.
    command->allow_extras();
    command->add_option("-f,--file", options->file, "Read one expression a line");
    command
        ->add_option("--assume", options->assumptions,
                     "Take a condition as a fact; may be repeated")
        ->allow_extra_args(false);
    command
        ->add_option("--rules", options->rule_files,
                     "Try these rules first, unproved and with no rebuild")
        ->allow_extra_args(false);
    command->add_flag("--solver", options->solver, "Ask Z3 about claims that the rules leave open");
    command->add_flag("--trace", options->trace, "Name each rule as it fires, on standard error");
    command->add_flag("--time", options->time,
                      "Print the time from syntax trees to results, on standard error");
    command->callback([options, command] {
        std::vector<std::string> rest = command->remaining();
        std::erase(rest, "--");
        for (const std::string& word : rest) {
            if (word.starts_with("--") && std::isalpha(word[2]) != 0 && word.size() > 3 &&
                word.find(' ') == std::string::npos)
                throw CLI::ExtrasError({word});
        }
        if (command->count("expression") > 0) rest.push_back(options->expression);
        if (rest.size() != (options->file.empty() ? 1 : 0))
            throw CLI::ValidationError("simplify", "give one expression, in quotes, or -f FILE");
        if (!rest.empty()) options->expression = rest[0];
        simplify(*options);
    });
}

}  // namespace pleat
