#include "core/data/failure.h"

#include <algorithm>

#include "core/ir/source_map.h"
#include "core/reason/facts.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

// Whether the text is the check's message with numbers in it. A long one may have been cut short.
bool is_message_of(Term check, std::string_view text) {
    constexpr size_t telling = 200;
    std::string_view pattern = check.name();
    for (size_t matched = 0; !pattern.empty(); matched++) {
        if (text.empty()) return matched >= telling;
        const bool is_value = pattern.starts_with("{}");
        if (!is_value && pattern.front() != text.front()) return false;
        pattern.remove_prefix(is_value ? 2 : 1);
        text.remove_prefix(is_value ? std::min(text.find_first_not_of("-0123456789"), text.size())
                                    : 1);
    }
    return text.empty();
}

// Bounds inference over the program as written, with the numbers of one call.
class OverrunFinder {
public:
    OverrunFinder(const Pipeline& pipeline, const Call& call, Term array)
        : pipeline_(pipeline), array_(array) {
        for (const auto& [variable, value] : call.scalars)
            arguments_[variable] = array.context().constant(value);
        for (const Parameter& output : pipeline.outputs) needed_[output.variable] = box_of(output);
    }

    std::optional<Location> find() {
        const Terms items = list_operands(Op::Block, pipeline_.source_map->written);
        TermMap<size_t> definitions;
        for (const Term item : items) {
            if (item.is(Op::Define)) definitions[array_of(item)]++;
        }
        for (auto item = items.rbegin(); item != items.rend(); ++item) {
            if (item->is(Op::Define)) visit(Define::of(*item), --definitions[array_of(*item)]);
        }
        return certain_ ? certain_ : possible_;
    }

private:
    using Box = std::vector<Interval>;

    Term with_arguments(Term term) const { return canonicalised(substitute(term, arguments_)); }

    Box box_of(const Parameter& parameter) {
        Box box;
        for (const Term size : parameter.shape)
            box.push_back({0, facts_.interval(with_arguments(size)).high - 1});
        return box;
    }

    void visit(const Define& define, size_t number) {
        if (!needed_.contains(define.array)) return;
        const FactScope scope(facts_);
        std::vector<Term> accesses = find_all(define.value, Op::Read);
        for (size_t i = 0; i < define.coordinates.size(); i++) {
            const Term variable = define.coordinates[i];
            const Interval range = needed_.at(
                define.array)[define.is_update() ? define.provide().dimension_of(variable) : i];
            if (range.low >= INT64_MIN) facts_.assume(static_cast<int64_t>(range.low) <= variable);
            if (range.high <= INT64_MAX)
                facts_.assume(variable <= static_cast<int64_t>(range.high));
        }
        for (Term loop = define.value; loop.is(Op::For); loop = body_of(loop))
            facts_.assume(with_arguments(Loop::of(loop).range.holds(Loop::of(loop).variable)));
        for (const Term each : find_all(define.value, Op::Window)) {
            std::vector<Term> first;
            std::vector<Term> last;
            for (const Range& range : window_region(each)) {
                first.push_back(range.begin);
                last.push_back(range.end - 1);
            }
            accesses.insert(accesses.end(),
                            {read(array_of(each), first), read(array_of(each), last)});
        }
        if (define.is_update())
            accesses.push_back(read(define.array, define.provide().coordinates));
        for (auto access = accesses.rbegin(); access != accesses.rend(); ++access)
            visit_access(*access, pipeline_.location_of_definition(define.array, number));
    }

    void visit_access(Term access, const Location& definition) {
        Box box;
        for (const Term each : coordinates_of(access))
            box.push_back(facts_.interval(with_arguments(each)));
        Box& all = needed_.try_emplace(array_of(access), box).first->second;
        for (size_t d = 0; d < box.size(); d++) all[d] = hull(all[d], box[d]);
        if (array_of(access) != array_) return;

        const Parameter* parameter = pipeline_.parameter(array_);
        const Box shape = parameter != nullptr ? box_of(*parameter) : Box();
        constexpr OpMask rough = bit(Op::Read) | bit(Op::Cast) | bit(Op::Select) | bit(Op::Mod);
        for (size_t d = 0; d < box.size(); d++) {
            if (parameter != nullptr && box[d].within(shape[d])) continue;
            const bool is_exact = parameter != nullptr &&
                                  !coordinates_of(access)[d].contains(rough) && box[d].has_low() &&
                                  box[d].has_high();
            (is_exact ? certain_ : possible_) = place_of(access, definition);
        }
    }

    // Several stages may spell an access alike, and a `let` holds one ahead of its stage.
    Location place_of(Term access, const Location& definition) const {
        Location place = definition;
        for (const auto& [element, where] : pipeline_.source_map->accesses) {
            if (element != access) continue;
            place = where;
            if (where.begin >= definition.begin) break;
        }
        return place;
    }

    const Pipeline& pipeline_;
    Term array_;
    TermMap<Term> arguments_;
    TermMap<Box> needed_;
    Facts facts_;
    std::optional<Location> certain_;
    std::optional<Location> possible_;
};

std::optional<Location> place_of_check(const Pipeline& pipeline, const Call& call,
                                       std::string_view message) {
    if (!pipeline.source_map) return std::nullopt;
    for (const auto& [check, where] : pipeline.source_map->checks) {
        if (is_message_of(check, message) &&
            evaluate(Check::of(check).condition, call.scalars) != Scalar::truth(true))
            return where;
    }
    for (const auto& [check, array] : pipeline.source_map->bounds_checks) {
        if (is_message_of(check, message)) return place_of_overrun(pipeline, call, array);
    }
    return std::nullopt;
}

}  // namespace

Location place_of_subject(const Pipeline& pipeline, std::string_view message) {
    const size_t quote = message.find('\'');
    if (quote == std::string_view::npos) return pipeline.where;
    const std::string_view name =
        message.substr(quote + 1, message.find('\'', quote + 1) - quote - 1);
    for (const Term stage : find_all(pipeline.body, Op::Define)) {
        const Term value = Define::of(stage).value;
        if (value.is(Op::Extern) && value.name() == name)
            return pipeline.location_of(array_of(stage));
    }
    for (const Term call : find_all(pipeline.body, Op::Extern)) {
        if (call.name() == name && call.arity() > 0 && call.last().elem() == Elem::None)
            return pipeline.location_of(array_of(call.last()));
    }
    for (const Term each : find_all(pipeline.body, Op::Var)) {
        if (each.name() == name && pipeline.declared_at.contains(each))
            return pipeline.location_of(each);
    }
    return pipeline.where;
}

Error failure(const Pipeline& pipeline, const Call& call, const std::string& message) {
    const std::optional<Location> place = place_of_check(pipeline, call, message);
    return {place ? *place : place_of_subject(pipeline, message), message};
}

Location place_of_overrun(const Pipeline& pipeline, const Call& call, Term array) {
    if (!pipeline.source_map || !pipeline.source_map->written) return pipeline.location_of(array);
    if (const std::optional<Location> found = OverrunFinder(pipeline, call, array).find())
        return *found;
    for (const auto& [element, where] : pipeline.source_map->accesses) {
        if (array_of(element) == array) return where;
    }
    return pipeline.location_of(array);
}

}  // namespace pleat
