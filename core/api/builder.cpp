#include "pleat/builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/trim.hpp>

#include "core/api/access.h"
#include "core/syntax/print.h"

namespace pleat {

struct Builder::State {
    Reasoner& reasoner;
    Context& context;
    std::string name;
    Level level;
    std::vector<std::string> inputs{};
    std::vector<std::string> outputs{};
    std::string body{};
    std::string schedule{};
    size_t depth = 1;
    std::map<Symbol, Term> declared{};

    // In text a name has the type that it was declared with, so a term must agree with that.
    std::string text(Term term) const {
        for (const Term variable : free_variables(term)) {
            const auto found = declared.find(variable.symbol());
            if (found != declared.end() && found->second != variable)
                throw Error(fmt::format("type clash: '{}' was declared with another type",
                                        variable.name()));
        }
        return expression_text(term);
    }
    std::string value(Expr value, ElemSet allowed, std::string_view use) const {
        return text(checked(value, context, allowed, use));
    }
    std::string index(Expr value, std::string_view use) const {
        return text(checked_index(value, context, use));
    }
    std::string range(Range range) const {
        return index(range.begin, "a range") + ".." + index(range.end, "a range");
    }

    std::string_view declare(Term variable) {
        if (!variable.is(Op::Var))
            throw Error(fmt::format("{} is not a variable", to_string(variable)));
        return (declared[variable.symbol()] = variable).name();
    }
    Array declare(std::string_view array_name, std::string_view type, size_t rank) {
        if (rank > max_rank)
            throw Error(fmt::format("an array has at most {} dimensions", max_rank));
        const Term element = Access::term(reasoner.variable(array_name, type));
        const Term array = context.variable(element.symbol(), element.type().array(rank));
        declare(array);
        return Array(std::bit_cast<const Node*>(array));
    }

    Array parameter(std::vector<std::string>& group, std::string_view array_name,
                    std::string_view type, const std::vector<Expr>& shape) {
        std::vector<std::string> sizes;
        sizes.reserve(shape.size());
        for (const Expr each : shape) sizes.push_back(index(each, "a shape"));
        for (const Expr each : shape) {
            if (Access::term(each).is(Op::Var)) declare(Access::term(each));
        }
        const Array array = declare(array_name, type, shape.size());
        group.push_back(fmt::format("{}: {}[{}]", array_name, type, fmt::join(sizes, ", ")));
        return array;
    }

    void line(const std::string& statement) {
        body += std::string(4 * depth, ' ') + statement + "\n";
    }
    // If a body raises anything, nothing of the statement stays.
    void block(const std::string& head, const Body& statements, const Body& otherwise = {}) {
        const size_t length = body.size();
        const auto inside = [&](const std::string& opening, const Body& fill) {
            line(boost::trim_right_copy(opening) + " {");
            depth++;
            try {
                if (fill) fill();
            } catch (...) {
                depth--;
                body.resize(length);
                throw;
            }
            depth--;
        };
        inside(head, statements);
        if (otherwise) inside("} else", otherwise);
        line("}");
    }
};

Expr Builder::Array::at(const std::vector<Expr>& coordinates) const {
    const Term array(variable_);
    if (std::cmp_not_equal(coordinates.size(), array.type().rank))
        throw Error(fmt::format("'{}' has {} dimensions, not {}", array.name(), array.type().rank,
                                coordinates.size()));
    std::vector<Term> terms;
    terms.reserve(coordinates.size());
    for (const Expr each : coordinates)
        terms.push_back(checked_index(each, array.context(), "a coordinate"));
    return Access::expr(read(array, terms));
}

Builder::Builder(Reasoner& reasoner, std::string_view name, Level level)
    : state_(new State{reasoner, Access::state(reasoner).context, reasoner.variable(name).str(),
                       level}) {}
Builder::~Builder() = default;

void Builder::input(Expr variable) {
    const std::string_view name =
        state_->declare(checked(variable, state_->context, scalars, "input"));
    state_->inputs.push_back(fmt::format("{}: {}", name, variable.type()));
}

Builder::Array Builder::input(std::string_view name, std::string_view type,
                              const std::vector<Expr>& shape) {
    return state_->parameter(state_->inputs, name, type, shape);
}

Builder::Array Builder::output(std::string_view name, std::string_view type,
                               const std::vector<Expr>& shape) {
    return state_->parameter(state_->outputs, name, type, shape);
}

void Builder::check(Expr condition, std::string_view message) {
    state_->line(fmt::format("check {}, {}", state_->value(condition, only_bool, "check"),
                             quoted_text(message)));
}

void Builder::assign(Expr element, Expr value) {
    const Term place = checked(element, state_->context, scalars, "assign");
    if (!place.is(Op::Read)) throw Error(fmt::format("{} is not an element", element.str()));
    std::vector<std::string> coordinates;
    for (const Term each : coordinates_of(place)) coordinates.push_back(state_->text(each));
    state_->line(
        fmt::format("{}[{}] = {}", array_of(place).name(), fmt::join(coordinates, ", "),
                    state_->value(value, {place.elem()},
                                  fmt::format("an assignment to '{}'", array_of(place).name()))));
}

void Builder::loop(Expr variable, Range range, const Body& body, std::string_view attributes) {
    const std::string over = state_->range(range);
    const std::string_view name = state_->declare(checked_index(variable, state_->context, "loop"));
    state_->block(fmt::format("for {} in {} {}", name, over, attributes), body);
}

Builder::Array Builder::stage(std::string_view name, const std::vector<Expr>& variables,
                              Expr value) {
    for (const Expr each : variables)
        state_->declare(checked_index(each, state_->context, "stage"));
    const Array array = state_->declare(name, value.type(), variables.size());
    assign(array.at(variables), value);
    return array;
}

void Builder::schedule(Array stage, std::string_view directives) {
    state_->schedule += fmt::format("    {}: {}\n", Term(stage.variable_).name(), directives);
}

void Builder::branch(Expr condition, const Body& then, const Body& otherwise) {
    state_->block("if " + state_->value(condition, only_bool, "branch"), then, otherwise);
}

void Builder::realize(std::string_view name, std::string_view type, const Region& region,
                      const std::function<void(Array)>& body, std::string_view attributes) {
    std::vector<std::string> ranges;
    for (const Range each : region) ranges.push_back(state_->range(each));
    const Array array = state_->declare(name, type, region.size());
    state_->block(
        fmt::format("realize {}: {}[{}] {}", name, type, fmt::join(ranges, ", "), attributes), [&] {
            if (body) body(array);
        });
}

void Builder::produce(Array array, const Region& region,
                      const std::function<void(const Region&)>& body) {
    const std::string name(Term(array.variable_).name());
    Region asked;
    std::vector<std::string> ranges;
    for (const Range each : region) {
        asked.push_back({Access::expr(state_->context.fresh(name + "_begin")),
                         Access::expr(state_->context.fresh(name + "_end"))});
        ranges.push_back(state_->range(asked.back()) + " = " + state_->range(each));
    }
    state_->block(fmt::format("produce {}[{}]", name, fmt::join(ranges, ", ")), [&] {
        if (body) body(asked);
    });
}

std::string Builder::str() const {
    const State& state = *state_;
    return fmt::format("pipeline {}({}) -> ({}){} {{\n{}}}\n{}", state.name,
                       fmt::join(state.inputs, ", "), fmt::join(state.outputs, ", "),
                       state.level == Level::Loops ? " at loops" : "", state.body,
                       state.schedule.empty() ? "" : "schedule {\n" + state.schedule + "}\n");
}

}  // namespace pleat
