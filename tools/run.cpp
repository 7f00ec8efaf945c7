#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include <chrono>

#include "backend/backend.h"
#include "core/compile/simplify.h"
#include "core/elaborate/elaborate.h"
#include "core/elaborate/program.h"
#include "core/interpret/interpreter.h"
#include "core/ir/arrays.h"
#include "core/support/files.h"
#include "tools/array_files.h"
#include "tools/commands.h"
#include "tools/lowering.h"

namespace pleat {
namespace {

using Json = nlohmann::ordered_json;

struct Options : LoweringOptions {
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::vector<std::string> libraries;
    std::string report;
    int threads = 0;
    int repeat = 1;
    bool reference = false;
    bool count = false;
};

template <typename Work>
double seconds(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::map<std::string, std::string> assignments(const std::vector<std::string>& words,
                                               const std::vector<std::string>& names,
                                               std::string_view role) {
    std::map<std::string, std::string> values;
    for (const std::string& word : words) {
        const size_t equals = word.find('=');
        if (equals == std::string::npos)
            throw CLI::ValidationError(word,
                                       fmt::format("give an {} as NAME=VALUE or NAME=FILE", role));
        const std::string name = word.substr(0, equals);
        if (std::ranges::count(names, name) == 0) {
            throw Error({}, fmt::format("the pipeline has no {} '{}'", role, name),
                        fmt::format("its {}s are: {}", role, fmt::join(names, ", ")));
        }
        if (!values.emplace(name, word.substr(equals + 1)).second)
            throw CLI::ValidationError(name, "is given twice");
    }
    return values;
}

Array input_value(const Pipeline& pipeline, Term variable, const std::string& text) {
    const Elem elem = variable.elem();
    if (variable.type().rank <= 0) {
        if (elem == Elem::Bool && (text == "true" || text == "false"))
            return Array(Scalar::truth(text == "true"));
        if (const std::optional<Scalar> value = literal_value(text, elem)) return Array(*value);
        if (!text.ends_with(".npy"))
            throw Error(pipeline.location_of(variable),
                        fmt::format("'{}' is not a value of type {}, which '{}' needs", text,
                                    name_of(elem), variable.name()));
    }
    Array array = read_array(text);
    // NumPy has no `index`; it is stored as an i64.
    if (elem != Elem::Index || array.elem() != Elem::I64) return array;
    Array indices(elem, array.shape());
    std::ranges::copy(array.bytes(), indices.bytes().begin());
    return indices;
}

Arrays read_inputs(const Pipeline& pipeline, const std::vector<std::string>& words) {
    std::vector<std::string> names;
    for (const Parameter& input : pipeline.inputs) names.emplace_back(input.variable.name());
    const std::map<std::string, std::string> given = assignments(words, names, "input");
    Arrays inputs;
    for (size_t i = 0; i < names.size(); i++) {
        if (given.contains(names[i]))
            inputs[names[i]] =
                input_value(pipeline, pipeline.inputs[i].variable, given.at(names[i]));
    }
    return inputs;
}

std::vector<std::string> output_names(const Pipeline& pipeline) {
    std::vector<std::string> names;
    for (const Parameter& output : pipeline.outputs) {
        for (const Term part : part_variables(output.variable))
            names.push_back(argument_name(part));
    }
    return names;
}

Externs find_externs(const Pipeline& pipeline, const std::vector<std::string>& libraries) {
    Externs externs;
    for (const std::string& path : libraries) {
        void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
        if (library == nullptr) throw Error(fmt::format("cannot load {}", dlerror()));
        for (const Term call : find_all(pipeline.body, Op::Extern)) {
            const std::string name(call.name());
            if (void* function = dlsym(library, name.c_str()))
                externs.try_emplace(name, reinterpret_cast<pleat_extern>(function));
        }
    }
    return externs;
}

// An array that has no storage counts as nothing, and an argument as its size.
Json counts_report(const Pipeline& source, const CompiledPipeline& code, const Arrays& inputs,
                   const Arrays& outputs) {
    std::map<std::string, ArrayCounts> counts = code.counts();
    for (const Term define : find_all(source.body, Op::Define))
        counts.try_emplace(std::string(array_of(define).name()));
    for (const Term item : find_all(source.body, Op::Bind)) {
        for (const Term binder : binders_of(item)) {
            if (rank_of(binder) > 0) counts.try_emplace(std::string(variable_of(binder).name()));
        }
    }
    Json report = Json::object();
    for (auto& [name, each] : counts) {
        for (const Arrays* group : {&inputs, &outputs}) {
            if (group->contains(name))
                each.peak_elements = static_cast<int64_t>(group->at(name).size());
        }
        report[name] = {{"peak_elements", each.peak_elements},
                        {"evaluations", each.evaluations},
                        {"loads", each.loads}};
    }
    return report;
}

size_t forks_in(Term statement) {
    size_t count = statement.is(Op::Fork) ? 1 : 0;
    for (const Term each : statement.operands())
        count += each.contains(Op::Fork) ? forks_in(each) : 0;
    return count;
}

Arrays run_compiled(const Options& options, const Pipeline& source, const std::vector<Pass>& passes,
                    const Arrays& inputs, Json& report) {
    const JitOptions jit{find_externs(source, options.libraries), options.count};
    Call call = prepare_call(source, inputs);
    std::optional<Compilation> compilation;
    std::optional<CompiledPipeline> code;
    size_t soacs = 0;
    const PassHooks hooks{.after = [&](const Pass& pass, double) {
        if (pass.gives == Level::Arrays) soacs = count_soacs(compilation->pipeline.body);
    }};
    report["compile_seconds"] = report["compile_seconds"].get<double>() + seconds([&] {
                                    compilation.emplace(source).target = traits_of();
                                    options.run(*compilation, passes, hooks);
                                    code.emplace(compilation->pipeline, jit);
                                });
    pleat_set_threads(options.threads);
    double fastest = HUGE_VAL;
    for (int i = 0; i < options.repeat; i++)
        fastest = std::min(fastest, seconds([&] { code->run(inputs, call); }));
    report["run_seconds"] = fastest;
    report["temporaries"] = temporaries(compilation->pipeline).size();
    report["soacs"] = soacs;
    report["forks"] = forks_in(compilation->pipeline.body);
    if (options.count) report["arrays"] = counts_report(source, *code, inputs, call.outputs);
    return std::move(call.outputs);
}

void run(const Options& options) {
    const SourcePtr text = read_source(options.file);
    Context context;
    Pipeline source;
    std::vector<Pass> passes;
    Json report;
    report["compile_seconds"] = seconds([&] {
        declare_operators(context);
        source = parse_pipeline(context, text);
        passes = options.passes_from(source.level);
    });
    const std::vector<std::string> names = output_names(source);
    const std::map<std::string, std::string> paths = assignments(options.outputs, names, "output");
    const Arrays inputs = read_inputs(source, options.inputs);
    Arrays outputs;
    if (options.reference) {
        report["run_seconds"] = seconds([&] {
            outputs = interpret(source, inputs, {find_externs(source, options.libraries)});
        });
    } else {
        outputs = run_compiled(options, source, passes, inputs, report);
    }

    // No file is written unless all can be encoded.
    std::vector<std::pair<std::string, std::string>> files;
    files.reserve(paths.size());
    for (const auto& [name, path] : paths)
        files.emplace_back(path, encoded_for(path, outputs.at(name)));
    for (const auto& [path, bytes] : files) write_file(path, bytes);
    for (const std::string& name : names) {
        if (!paths.contains(name)) fmt::print("{} = {}\n", name, to_string(outputs.at(name)));
    }
    if (!options.report.empty()) write_file(options.report, report.dump(2) + "\n");
    if (options.report.empty() && report.contains("arrays"))
        fmt::print(stderr, "{}\n", report["arrays"].dump(2));
}

}  // namespace

void add_run_command(CLI::App& app) {
    const auto options = std::make_shared<Options>();
    CLI::App* command = app.add_subcommand("run", "Compile a program and run it");
    command->footer(
        "Examples:\n  pleat run blur.pleat src=in.png -o out=out.png\n  pleat run stencil.pleat "
        "n=10 --count --report report.json");
    options->add_to(*command);
    command->add_option("inputs", options->inputs,
                        "NAME=VALUE, or NAME=FILE for a .npy or .png file");
    command->add_option("-o,--output", options->outputs, "NAME=FILE; other outputs are printed")
        ->allow_extra_args(false);
    command
        ->add_option("--link", options->libraries, "A shared library that holds extern functions")
        ->allow_extra_args(false);
    command
        ->add_option("--threads", options->threads,
                     "The most tasks that run at once (default: one a core)")
        ->check(CLI::Range(1, 1024));
    command->add_option("--repeat", options->repeat, "Run this many times, and report the fastest")
        ->check(CLI::Range(1, 1'000'000'000));
    command->add_flag("--count", options->count,
                      "Measure each array's storage, evaluations and loads");
    command->add_option("--report", options->report,
                        "Write times and counts to this file, as JSON");
    command->add_flag("--reference", options->reference, "Interpret the program as written")
        ->excludes("--count");
    command->callback([options] { run(*options); });
}

}  // namespace pleat
