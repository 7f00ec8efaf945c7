#include "pleat/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backend/backend.h"
#include "core/api/access.h"
#include "core/compile/widen_indices.h"
#include "core/support/files.h"
#include "core/term/wide_index.h"
#include "pleat/object.h"

namespace pleat {
namespace {

void require_type(std::string_view name, Elem elem, std::string_view given) {
    if (given != name_of(elem == Elem::Index ? Elem::I64 : elem))
        throw Error(fmt::format("type clash: '{}' holds {}, not {}", name, name_of(elem), given));
}

bool needs_lowering(Term term) {
    return term.contains(Op::Declared) || std::ranges::any_of(post_order(term), [](Term each) {
               return (each.is(Op::Div) || each.is(Op::Mod)) && !floats.has(each.elem()) &&
                      !is_wide(each);
           });
}

Pipeline lowered_pipeline(const Program& program) {
    const Compilation& compilation = Access::state(program)->compilation;
    const Pipeline& pipeline = compilation.pipeline;
    if (pipeline.body == compilation.widened) return pipeline;
    bool is_lowered = pipeline.level == Level::Flat && !needs_lowering(pipeline.body);
    for (const auto* group : {&pipeline.inputs, &pipeline.outputs}) {
        for (const Parameter& each : *group)
            is_lowered &= std::ranges::none_of(each.shape, needs_lowering);
    }
    if (!is_lowered)
        throw Error({}, "the program is not lowered",
                    "hand it to Compiler::lower, and keep the last standard pass last");
    // It was read from text, or changed after the last pass.
    Compilation again(pipeline);
    widen_indices(again);
    return again.pipeline;
}

}  // namespace

struct Kernel::State {
    State(const Program& lowered, const JitOptions& options)
        : program(Access::state(lowered)), code(lowered_pipeline(lowered), options) {}

    Term input(std::string_view name) const {
        std::vector<std::string> names;
        for (const Parameter& each : program->compilation.pipeline.inputs) {
            if (each.variable.name() == name) return each.variable;
            names.emplace_back(each.variable.name());
        }
        const std::vector<Term> sizes = program->compilation.pipeline.sizes();
        throw Error({}, fmt::format("the pipeline has no input '{}'", name),
                    std::ranges::count(sizes, name, &Term::name) > 0
                        ? "it is a size, which the shape of an input gives"
                        : suggestion(name, names));
    }

    const Array& output(std::string_view name) const {
        const auto found = outputs.find(std::string(name));
        if (found != outputs.end()) return found->second;
        throw Error(outputs.empty() ? "there are no outputs until a run succeeds"
                                    : fmt::format("the pipeline has no output '{}'", name));
    }

    std::shared_ptr<Access::ProgramState> program;
    CompiledPipeline code;
    Arrays inputs;
    Arrays outputs;
};

Kernel::Kernel(const Program& lowered, const std::map<std::string, pleat_extern>& externs) {
    JitOptions options;
    options.externs.insert(externs.begin(), externs.end());
    state_ = std::make_unique<State>(lowered, options);
}
Kernel::State& Kernel::state() const {
    if (!state_) throw Error("the Kernel has been moved from");
    return *state_;
}

Kernel::~Kernel() = default;
Kernel::Kernel(Kernel&&) noexcept = default;
Kernel& Kernel::operator=(Kernel&&) noexcept = default;

void Kernel::set(std::string_view name, long double value) {
    const Elem elem = state().input(name).elem();
    const bool fits = value == std::trunc(value) &&
                      static_cast<long double>(lowest(elem)) <= value &&
                      value <= static_cast<long double>(highest(elem));
    if (!floats.has(elem) && !fits)
        throw Error(fmt::format("{} is not a value of type {}, which '{}' needs", value,
                                name_of(elem), name));
    state().inputs[std::string(name)] =
        Array(floats.has(elem) ? Scalar::rounded(elem, static_cast<double>(value))
                               : Scalar::wrapped(elem, static_cast<Wide>(value)));
}

std::span<char> Kernel::input_bytes(std::string_view name, std::string_view type,
                                    const Shape& shape) {
    const Elem elem = state().input(name).elem();
    require_type(name, elem, type);
    if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
        throw Error(fmt::format("a size of '{}' is negative", name));
    try {
        return (state().inputs[std::string(name)] = Array(elem, shape)).bytes();
    } catch (const std::bad_alloc&) {
        throw Error(fmt::format("there is not enough memory for the input '{}'", name));
    }
}

void Kernel::run() {
    state().outputs.clear();
    state().outputs = state().code(state().inputs);
}

std::span<const char> Kernel::output_bytes(std::string_view name, std::string_view type) const {
    require_type(name, state().output(name).elem(), type);
    return state().output(name).bytes();
}

Kernel::Shape Kernel::output_shape(std::string_view name) const {
    return state().output(name).shape();
}

void tune(Program& program, const std::string& target, const std::string& cpu) {
    const TargetTraits traits = traits_of({target, cpu});
    Access::state_to_change(program)->compilation.target = traits;
}

void write_object(const Program& lowered, const std::string& path, const std::string& target,
                  const std::string& cpu) {
    const Pipeline pipeline = lowered_pipeline(lowered);
    const std::filesystem::path header = std::filesystem::path(path).replace_extension(".h");
    if (path.empty() || header == path) throw Error("name the object file, as in blur.o");
    check_c_symbol(pipeline);
    const std::string declaration = c_header(pipeline);
    write_file(path, emit_code(pipeline, Emit::Object, {target, cpu}));
    write_file(header, declaration);
}

}  // namespace pleat
