#include "pleat/operators.h"

#include <fmt/format.h>

#include "core/api/access.h"
#include "core/elaborate/elaborate.h"
#include "core/ir/arrays.h"

namespace pleat {
namespace {

Term call_of(Term use, const std::vector<Expr>& arguments) {
    const Term function = Higher::of(use).function;
    const Terms parameters = Lambda::of(function).parameters;
    if (arguments.size() != parameters.size())
        throw Error(fmt::format("'{}' calls a function of {} parameters with {}", use.name(),
                                parameters.size(), arguments.size()));
    Values operands{function};
    for (const Term parameter : parameters) {
        const Expr given = arguments[operands.size() - 1];
        const Term argument = rank_of(parameter) > 0
                                  ? Access::term(given)
                                  : checked(given, use.context(), scalars, use.name());
        if (argument.type() != parameter.type() || shape_of(argument) != shape_of(parameter))
            throw Error(
                fmt::format("type clash: '{}' hands its function a value that is not like '{}'",
                            use.name(), variable_of(parameter).name()));
        operands.push_back(argument);
    }
    return applied(function, Terms(operands).subspan(1));
}

Term expansion(Term use, const HigherOrder& meaning) {
    if (!scalars.has(use.elem()) || rank_of(use) > 0)
        throw Error(fmt::format("the function of '{}' must give one scalar", use.name()));
    std::vector<Expr> arguments;
    for (const Term each : Higher::of(use).arguments) arguments.push_back(Access::expr(each));
    const FunctionArgument function = [&](const std::vector<Expr>& given) {
        return Access::expr(call_of(use, given));
    };
    Term result;
    try {
        result = checked(meaning(function, arguments), use.context(), scalars, use.name());
    } catch (const std::out_of_range&) {
        throw Error(
            fmt::format("'{}' needs more than the {} it is given after its function", use.name(),
                        arguments.size() == 1 ? "one argument"
                                              : fmt::format("{} arguments", arguments.size())));
    }
    if (result.type() != use.type())
        throw Error(fmt::format("type clash: '{}' gives a {}, but its function a {}", use.name(),
                                name_of(result.type()), name_of(use.type())));
    return result;
}

}  // namespace

Rules with_operator(const Rules& rules, std::string name, HigherOrder meaning) {
    auto state = Access::state(rules);
    if (is_builtin_function(name) || state.higher_order.contains(name) || !meaning)
        throw Error(fmt::format("the operator '{}' needs a new name and a function", name));
    state.higher_order[std::move(name)] = [meaning = std::move(meaning)](Term use) {
        return expansion(use, meaning);
    };
    return Access::rules(std::move(state));
}

}  // namespace pleat
