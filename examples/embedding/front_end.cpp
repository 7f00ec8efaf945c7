#include "front_end.h"

#include <pleat/builder.h>

#include <cctype>
#include <sstream>

std::string translate(const std::string& source, const pleat::Rules& rules) {
    pleat::Reasoner terms(rules);
    const pleat::Expr i = terms.variable("i");
    const pleat::Expr n = terms.variable("n");
    const pleat::Expr knob = terms.variable("knob", "u8");

    pleat::Builder builder(terms, "filter");
    const auto samples = builder.input("samples", "u8", {n});
    const auto filtered = builder.output("filtered", "u8", {n});
    builder.input(knob);

    std::vector<pleat::Expr> stack;
    std::istringstream words(source);
    for (std::string word; words >> word;) {
        if (word == "knob") {
            stack.push_back(knob);
        } else if (word[0] == '@') {
            stack.push_back(samples(max(min(i + terms.parse(word.substr(1)), n - 1), 0)));
        } else if (std::isdigit(static_cast<unsigned char>(word[0])) != 0) {
            stack.push_back(terms.parse("u8(" + word + ")"));
        } else if (stack.size() >= 2) {
            const pleat::Expr result = pleat::call(word, {stack.end() - 2, stack.end()});
            stack.pop_back();
            stack.back() = result;
        } else {
            throw std::runtime_error("error: '" + word + "' needs two values");
        }
    }
    if (stack.size() != 1) throw std::runtime_error("error: a filter leaves one value");

    builder.assign(filtered(i), terms.simplify(stack[0]));
    builder.schedule(filtered, "vectorize(i, 16)");
    return builder.str();
}
