#include "passes/stages/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/term/canonical.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

constexpr int64_t largest_factor = int64_t{1} << 40;

ScheduledDefinition unscheduled(const Define& define) {
    ScheduledDefinition definition{define, {}, {}, {}, {}, false};
    for (const Term each : define.coordinates)
        definition.dimensions.push_back({std::string(each.name()), false, {}, 0, {}});
    for (Term loop = define.value; loop.is(Op::For); loop = loop.last())
        definition.dimensions.push_back(
            {std::string(Loop::of(loop).variable.name()), true, {}, 0, {}});
    return definition;
}

class DirectiveReader {
public:
    DirectiveReader(const Pipeline& pipeline, Stage& stage, const Directive& directive)
        : pipeline_(pipeline), context_(pipeline.context()), stage_(stage), directive_(directive) {}

    void apply() {
        struct Form {
            std::string_view usage;
            size_t least;
            size_t most;
            void (DirectiveReader::*apply)();
        };
        static const auto& forms = *new std::map<std::string, Form>{
            {"split", {"(loop, outer, inner, factor)", 4, 4, &DirectiveReader::split}},
            {"tile", {"(y, x, yo, xo, yi, xi, y_factor, x_factor)", 6, 8, &DirectiveReader::tile}},
            {"reorder", {"(outermost, ..., innermost)", 2, 64, &DirectiveReader::reorder}},
            {"parallel", {"(loop)", 1, 1, &DirectiveReader::parallel}},
            {"vectorize", {"(loop, lanes)", 1, 2, &DirectiveReader::expand}},
            {"unroll", {"(loop, copies)", 1, 2, &DirectiveReader::expand}},
            {"atomic", {"", 0, 0, &DirectiveReader::atomic}},
            {"carry", {"", 0, 0, &DirectiveReader::carry}},
            {"async", {"", 0, 0, &DirectiveReader::async}},
            {"ring", {"(slots)", 1, 1, &DirectiveReader::ring}},
            {"compute_root", {"", 0, 0, &DirectiveReader::place}},
            {"compute_at", {"(stage.loop)", 1, 1, &DirectiveReader::place}},
            {"store_root", {"", 0, 0, &DirectiveReader::place}},
            {"store_at", {"(stage.loop)", 1, 1, &DirectiveReader::place}},
            {"hoist_storage",
             {"(stage.loop) or hoist_storage(root)", 1, 1, &DirectiveReader::place}},
            {"fold", {"(dimension, factor)", 2, 2, &DirectiveReader::fold}},
            {"fold_backward", {"(dimension, factor)", 2, 2, &DirectiveReader::fold}},
            {"store_in", {"(stack) or store_in(heap)", 1, 1, &DirectiveReader::store_in}},
            {"prefetch", {"(array, loop, iterations_ahead)", 2, 3, &DirectiveReader::prefetch}},
        };
        const auto form = forms.find(directive_.name);
        if (form == forms.end()) {
            std::vector<std::string> names;
            names.reserve(forms.size());
            for (const auto& entry : forms) names.push_back(entry.first);
            const std::string nearest = suggestion(directive_.name, names);
            fail(fmt::format("unknown directive '{}'", directive_.name),
                 nearest.empty() ? fmt::format("the directives are {}", fmt::join(names, ", "))
                                 : nearest);
        }
        if (count() < form->second.least || count() > form->second.most)
            fail(fmt::format("write {}{}", directive_.name, form->second.usage));
        if (directive_.definition >= std::ssize(stage_.definitions))
            fail(fmt::format("'{}' has no update number {}", stage_.array.name(),
                             directive_.definition));
        (this->*form->second.apply)();
    }

private:
    using Dimensions = std::vector<Dimension>;

    [[noreturn]] void fail(std::string message, std::string hint = "") const {
        throw Error(directive_.where, std::move(message), std::move(hint));
    }
    size_t count() const { return directive_.arguments.size(); }

    std::string name(size_t position) const {
        if (!directive_.arguments[position].is(Op::Var))
            fail(fmt::format("argument {} of {} must be a name", position + 1, directive_.name));
        return std::string(directive_.arguments[position].name());
    }

    // A whole number, or an expression over sizes and scalar inputs.
    Term amount(size_t position) const {
        const Term value = directive_.arguments[position];
        const std::vector<Term> sizes = pipeline_.sizes();
        for (const Term variable : free_variables(value)) {
            if (variable.type().is_array() ||
                (!pipeline_.is_input(variable) && std::ranges::count(sizes, variable) == 0)) {
                fail(fmt::format("'{}' is not a size or a scalar input", variable.name()));
            }
        }
        if (value.type() != Elem::Index) fail("type clash: a factor is an index");
        const std::optional<Scalar> constant = evaluate(value, {});
        if (constant && (constant->bits < 1 || constant->bits > largest_factor))
            fail("a factor runs from 1 to 2^40");
        return constant ? context_.constant(*constant) : value;
    }

    static Dimensions::iterator find(ScheduledDefinition& definition, const std::string& loop) {
        return std::ranges::find(definition.dimensions, loop, &Dimension::name);
    }

    // The definitions that have all of the first `loops` arguments as loops. There must be one.
    std::vector<ScheduledDefinition*> having(size_t loops) {
        std::vector<ScheduledDefinition*> found;
        std::vector<std::string> known;
        for (size_t i = 0; i < stage_.definitions.size(); i++) {
            ScheduledDefinition& definition = stage_.definitions[i];
            if (directive_.definition >= 0 && std::cmp_not_equal(i, directive_.definition))
                continue;
            if (definition.define.value.is(Op::Extern))
                fail("an extern stage has no loops to schedule");
            bool has_all = true;
            for (size_t j = 0; j < loops; j++)
                has_all &= find(definition, name(j)) != definition.dimensions.end();
            if (has_all) found.push_back(&definition);
            for (const Dimension& each : definition.dimensions) {
                if (std::ranges::count(known, each.name) == 0) known.push_back(each.name);
            }
        }
        for (size_t j = 0; j < loops; j++) {
            if (std::ranges::count(known, name(j)) > 0) continue;
            fail(fmt::format("'{}' has no loop '{}'", stage_.array.name(), name(j)),
                 fmt::format("its loops are: {}", fmt::join(known, ", ")));
        }
        if (found.empty())
            fail(fmt::format("no one definition of '{}' has all of these loops",
                             stage_.array.name()));
        return found;
    }

    void split(ScheduledDefinition& definition, const Split& split) {
        const auto whole = find(definition, split.whole);
        if (!whole->attributes.empty())
            fail(fmt::format("'{}' is already parallel, vectorised or unrolled", split.whole),
                 "split it first");
        for (const std::string& part : {split.outer, split.inner}) {
            if (split.outer == split.inner ||
                (part != split.whole && find(definition, part) != definition.dimensions.end())) {
                fail(fmt::format("'{}' already has a loop '{}'", stage_.array.name(), part));
            }
        }
        const int64_t factor = split.factor.is(Op::Const) ? split.factor.payload() : 0;
        const Dimension inner{split.inner, whole->is_reduction, {}, factor, {}};
        whole->name = split.outer;
        whole->most_iterations = factor == 0 ? 0 : (whole->most_iterations + factor - 1) / factor;
        definition.dimensions.insert(whole + 1, inner);
        definition.splits.push_back(split);
    }

    // The named loops take, in this order, the places that they held among themselves.
    void reorder(ScheduledDefinition& definition, const std::vector<std::string>& names) {
        const auto reductions = [&] {
            std::vector<std::string> order;
            for (const Dimension& each : definition.dimensions) {
                if (each.is_reduction) order.push_back(each.name);
            }
            return order;
        };
        const std::vector<std::string> before = reductions();
        Dimensions moved;
        for (const std::string& each : names) {
            if (std::ranges::count(names, each) > 1) fail(fmt::format("'{}' is named twice", each));
            moved.push_back(*find(definition, each));
        }
        auto next = moved.begin();
        for (Dimension& each : definition.dimensions) {
            if (std::ranges::count(names, each.name) > 0) each = *next++;
        }
        if (reductions() != before) definition.reordered_reduction = directive_.where;
    }

    void mark(Dimension& dimension, Term attribute) {
        if (!dimension.attributes.empty())
            fail(fmt::format("'{}' is already parallel, vectorised or unrolled", dimension.name));
        dimension.attributes.push_back(attribute);
        dimension.scheduled_at = directive_.where;
    }

    void split() {
        for (ScheduledDefinition* each : having(1))
            split(*each, {name(0), name(1), name(2), amount(3)});
    }

    // With six arguments, the outer loops keep the old names.
    void tile() {
        if (count() == 7) fail("write tile(y, x, yo, xo, yi, xi, y_factor, x_factor)");
        const size_t inner = count() - 4;
        for (ScheduledDefinition* each : having(2)) {
            if (name(0) == name(1)) fail(fmt::format("'{}' is named twice", name(0)));
            for (const size_t i : {0, 1})
                split(*each,
                      {name(i), name(inner - 2 + i), name(inner + i), amount(inner + 2 + i)});
            reorder(*each, {name(inner - 2), name(inner - 1), name(inner), name(inner + 1)});
        }
    }

    void reorder() {
        std::vector<std::string> names(count());
        for (size_t i = 0; i < count(); i++) names[i] = name(i);
        for (ScheduledDefinition* each : having(count())) reorder(*each, names);
    }

    void parallel() {
        for (ScheduledDefinition* each : having(1))
            mark(*find(*each, name(0)), attribute(context_, Attribute::Parallel));
    }

    // With a factor, the loop is split and its outer part keeps the name. A count of 0 is settled
    // once the loop's range is known.
    void expand() {
        const bool is_vector = directive_.name == "vectorize";
        const int64_t limit = is_vector ? max_lanes : max_unrolled;
        for (ScheduledDefinition* each : having(1)) {
            std::string loop = name(0);
            if (count() == 2) {
                if (!amount(1).is(Op::Const))
                    fail(fmt::format("the factor of {} must be a constant", directive_.name));
                const std::vector<Term> outer = std::exchange(find(*each, loop)->attributes, {});
                if (!outer.empty() && kind_of(outer[0]) != Attribute::Parallel)
                    fail(fmt::format("'{}' is already vectorised or unrolled", loop));
                loop += is_vector ? ".lane" : ".copy";
                if (find(*each, loop) != each->dimensions.end())
                    fail(fmt::format("'{}' already has this directive", name(0)));
                split(*each, {name(0), name(0), loop, amount(1)});
                find(*each, name(0))->attributes = outer;
            }
            Dimension& dimension = *find(*each, loop);
            if (dimension.most_iterations > limit)
                fail(fmt::format("{} takes a factor of at most {}", directive_.name, limit));
            mark(dimension,
                 attribute(context_, is_vector ? Attribute::Vectorized : Attribute::Unrolled,
                           {context_.index(dimension.most_iterations)}));
        }
    }

    void atomic() {
        if (stage_.definitions.size() == 1) fail("only an update can be atomic");
        for (ScheduledDefinition* each : having(0)) each->atomic = directive_.where;
    }

    void carry() {
        for (ScheduledDefinition* each : having(0)) each->carries = true;
    }

    void async() {
        require_own_storage();
        stage_.storage.push_back(attribute(context_, Attribute::Async));
    }

    void ring() {
        require_own_storage();
        if (std::ranges::count(stage_.storage, Attribute::Ring, kind_of) > 0)
            fail(fmt::format("'{}' already has a ring", stage_.array.name()));
        if (std::ranges::none_of(pipeline_.schedule, [&](const Directive& each) {
                return each.stage == stage_.array && each.name == "hoist_storage";
            })) {
            fail(fmt::format("the ring of '{}' needs hoist_storage", stage_.array.name()),
                 "its slots must outlive the loop that takes turns in them; add "
                 "hoist_storage(root)");
        }
        stage_.storage.push_back(attribute(context_, Attribute::Ring, {amount(0)}));
    }

    void require_own_storage() const {
        if (pipeline_.parameter(stage_.array) == nullptr) return;
        fail(
            fmt::format("'{}' is an output: it is computed at the root, into the caller's memory, "
                        "so {} does not apply",
                        stage_.array.name(), directive_.name));
    }

    void place() {
        const Site site{count() == 0 ? "root" : name(0), directive_.where};
        if (!site.is_root() || directive_.name == "hoist_storage") require_own_storage();
        std::optional<Site>& slot =
            directive_.name.starts_with("compute")
                ? stage_.compute
                : (directive_.name.starts_with("store") ? stage_.store : stage_.hoist);
        if (slot && slot->loop != site.loop)
            fail(fmt::format("this contradicts {}", slot->where.text()));
        slot = site;
    }

    void fold() {
        require_own_storage();
        const Terms coordinates = stage_.definitions[0].define.coordinates;
        const auto dimension = std::ranges::find(coordinates, context_.variable(name(0)));
        if (dimension == coordinates.end())
            fail(fmt::format("'{}' has no dimension '{}' to fold", stage_.array.name(), name(0)));
        const Term number = context_.index(dimension - coordinates.begin());
        for (const Term each : stage_.storage) {
            if (each.arity() == 2 && Folding::of(each).dimension == number)
                fail(fmt::format("'{}' already has a fold", name(0)));
        }
        stage_.storage.push_back(attribute(
            context_, directive_.name == "fold" ? Attribute::Fold : Attribute::FoldBackward,
            {number, amount(1)}));
    }

    void store_in() {
        require_own_storage();
        if (name(0) != "stack" && name(0) != "heap")
            fail("write store_in(stack) or store_in(heap)");
        std::erase_if(stage_.storage, [](Term each) {
            return kind_of(each) == Attribute::Stack || kind_of(each) == Attribute::Heap;
        });
        stage_.storage.push_back(name(0) == "stack"
                                     ? attribute(context_, Attribute::Stack, {context_.index(0)})
                                     : attribute(context_, Attribute::Heap));
    }

    void prefetch() {
        const Term array = directive_.arguments[0];
        if (!array.type().is_array()) fail("the first argument of prefetch is an input or a stage");
        const Site site{std::string(loop_variable(stage_.array, name(1)).name()), directive_.where};
        stage_.prefetches.push_back({array, site, count() == 3 ? amount(2) : context_.index(1)});
    }

    const Pipeline& pipeline_;
    Context& context_;
    Stage& stage_;
    const Directive& directive_;
};

}  // namespace

Term loop_variable(Term stage, std::string_view dimension) {
    return stage.context().variable(fmt::format("{}.{}", stage.name(), dimension));
}

std::vector<Stage> scheduled_stages(const Pipeline& pipeline) {
    std::vector<Stage> stages;
    for (const Term item : list_operands(Op::Block, pipeline.body)) {
        if (!item.is(Op::Define)) continue;
        const Define define = Define::of(item);
        if (define.is_update()) {
            // An update may read stages that were defined since.
            const auto own = std::ranges::find(stages, define.array, &Stage::array);
            std::rotate(own, own + 1, stages.end());
        } else {
            stages.emplace_back().array = define.array;
        }
        stages.back().definitions.push_back(unscheduled(define));
    }
    ErrorList errors;
    for (const Directive& directive : pipeline.schedule) {
        errors.attempt([&] {
            const auto stage = std::ranges::find(stages, directive.stage, &Stage::array);
            if (stage == stages.end())
                throw Error(directive.where, fmt::format("'{}' is an input, which has no schedule",
                                                         directive.stage.name()));
            DirectiveReader(pipeline, *stage, directive).apply();
        });
    }
    errors.throw_if_any();
    return stages;
}

}  // namespace pleat
