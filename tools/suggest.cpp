#include <fmt/format.h>
#include <unistd.h>

#include "core/compile/simplify.h"
#include "tools/commands.h"
#include "tools/expressions.h"
#include "tools/suggest/suggester.h"

namespace pleat {
namespace {

void suggest(const ExpressionOptions& options, const Tree& tree) {
    Context context;
    declare_operators(context);
    Oracle oracle;
    Rewriter simplify(context, simplifier_rules(), oracle);
    Elaborator elaborator(context, tree, FreeNames::Variables);
    options.assume(elaborator, simplify, oracle.facts());
    ErrorList errors;
    std::vector<Term> terms;
    for (const NodeId root : tree.roots)
        errors.attempt([&] { terms.push_back(elaborator.expression(root)); });
    errors.throw_if_any();

    Suggester suggester(context, oracle);
    const bool is_terminal = isatty(STDERR_FILENO) != 0;
    for (size_t i = 0; i < terms.size(); i++) {
        if (!options.file.empty()) {
            fmt::print(stderr, "term {} of {}, rules so far: {}{}", i + 1, terms.size(),
                       suggester.rule_count(), is_terminal ? "\r" : "\n");
        }
        suggester.study(terms[i]);
    }
    if (is_terminal) fmt::print(stderr, "\033[K");
    fmt::print("{}", suggester.rule_file());
    std::fflush(stdout);
    if (suggester.rule_count() == 0)
        fmt::print(stderr, "found no rule that makes {} smaller\n",
                   terms.size() == 1 ? "the term" : "a term");
}

}  // namespace

void add_suggest_command(CLI::App& app) {
    const auto options = std::make_shared<ExpressionOptions>();
    CLI::App* command = app.add_subcommand(
        "suggest", "Find and prove rules that make an expression, or the lines of a file, smaller");
    command->footer(
        "Examples:\n  pleat suggest '(a:u32 ^ 8) & 7'\n  pleat suggest --assume 'n > 0' -f "
        "terms.txt > new.rules");
    options->add_to(*command);
    command->callback([options, command] { suggest(*options, options->parse(*command)); });
}

}  // namespace pleat
