#include "tools/expressions.h"

#include "core/reason/facts.h"
#include "core/term/traverse.h"

namespace pleat {

void ExpressionOptions::add_to(CLI::App& command) {
    command.add_option("expression", expression, "In quotes");
    // `-x + 1` looks like an option, so whatever no option claims is the expression too.
    command.allow_extras();
    command.add_option("-f,--file", file, "Read one expression a line");
    command.add_option("--assume", assumptions, "Take a condition as a fact; may be repeated")
        ->allow_extra_args(false);
}

Tree ExpressionOptions::parse(const CLI::App& command) {
    std::vector<std::string> rest = command.remaining();
    std::erase(rest, "--");
    for (const std::string& word : rest) {
        if (word.starts_with("--") && std::isalpha(word[2]) != 0 && word.size() > 3 &&
            word.find(' ') == std::string::npos)
            throw CLI::ExtrasError({word});
    }
    if (command.count("expression") > 0) rest.push_back(expression);
    if (rest.size() != (file.empty() ? 1 : 0))
        throw CLI::ValidationError(command.get_name(),
                                   "give one expression, in quotes, or -f FILE");
    ErrorList errors;
    Tree tree = file.empty() ? parse_expression(make_source("<expression>", rest.front()), errors)
                             : parse_lines(read_source(file), errors);
    errors.throw_if_any();
    return tree;
}

void ExpressionOptions::assume(Elaborator& elaborator, Rewriter& simplify, Facts& facts) const {
    std::vector<Term> typed;
    for (const std::string& text : assumptions) {
        ErrorList errors;
        const Tree tree = parse_expression(make_source("--assume", text), errors);
        errors.throw_if_any();
        Elaborator own(elaborator.context(), tree, FreeNames::Variables);
        for (const Term variable : typed) own.bind(variable.name(), variable);
        const Term fact = own.expression(tree.roots.front(), Elem::Bool);
        for (const Term variable : free_variables(fact)) {
            if (variable.type() == Elem::Index) continue;
            typed.push_back(variable);
            elaborator.bind(variable.name(), variable);
        }
        facts.assume(simplify(fact));
    }
}

}  // namespace pleat
