// The pass plugin. It instruments each file before clang or flang optimises it.
// Its parts are headers, since each translation unit would take seconds to read LLVM's own.
#include "dataflow.h"

#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace hotloop {

class Instrumenter {
public:
    Instrumenter(Module &module, FunctionAnalysisManager &analyses, const char *table, unsigned labelBytes)
        : module(module), analyses(analyses), routines(table), emit(module, labelBytes) {}

    void run() {
        repackForks(module);
        wrapModelledRoutines(module, routines);
        Preparation preparation(analyses, routines);
        SmallVector<Function *> functions;
        for (Function &function : module)
            if (!function.isDeclaration() && !function.hasFnAttribute(Attribute::Naked))
                functions.push_back(&function);
        for (Function *function : functions) {
            if (function->hasAvailableExternallyLinkage()) // the library's own copy would drop labels
                function->setLinkage(Function::InternalLinkage);
            preparation.prepare(*function);
        }
        for (Function *function : functions) {
            function->removeFnAttr(Attribute::Memory);
            if (function->hasLocalLinkage() && !function->hasAddressTaken())
                function->addFnAttr(Calls::CALLED_DIRECTLY);
        }
        moduleRecord =
            global(ConstantAggregateZero::get(StructType::get(emit.getPtrTy(), emit.getPtrTy(), emit.getInt64Ty())));
        for (Function *function : functions) {
            preparation.finish(*function);
            instrument(*function);
        }
        registerModule();
    }

private:
    Module &module;
    FunctionAnalysisManager &analyses;
    const Routines routines;
    Shadow emit;
    GlobalVariable *moduleRecord = nullptr;
    json::Array descriptions;

    GlobalVariable *global(Constant *value) {
        return new GlobalVariable(module, value->getType(), false, GlobalValue::PrivateLinkage, value, "hotloop");
    }

    Constant *functionRecord(const Sites &sites) {
        Constant *parents = global(ConstantDataArray::get(module.getContext(), sites.parents));
        return global(
            ConstantStruct::getAnon({moduleRecord, parents, emit.getInt32(descriptions.size()),
                                     emit.getInt32(sites.parents.size()), ConstantPointerNull::get(emit.getPtrTy())}));
    }

    void instrument(Function &function) {
        auto &loops = analyses.getResult<LoopAnalysis>(function);
        auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
        auto &library = analyses.getResult<TargetLibraryAnalysis>(function);
        Control control(function, loops, dominators);
        Sites sites(function, loops, control, analyses.getResult<ScalarEvolutionAnalysis>(function), library, routines);
        Constant *record = sites.needsBlock() ? functionRecord(sites) : nullptr;
        descriptions.push_back(sites.describe());
        if (function.isDefTriviallyDead()) // an accessor, inlined wherever it was called
            return;

        ControlFlow controlFlow(function, control, loops, dominators);
        SmallPtrSet<StoreInst *, 8> updates;
        std::vector<std::pair<BasicBlock *, SmallVector<Instruction *>>> original;
        for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
            original.emplace_back(block, make_pointer_range(*block));
            for (Instruction &instruction : *block)
                if (auto *store = dyn_cast<StoreInst>(&instruction))
                    if (canCount(*store) && isUpdate(*store, loops))
                        updates.insert(store);
        }

        emit.SetInsertPoint(&function.getEntryBlock().front());
        Frame frame(function, emit, control, sites, record);
        Calls calls(frame, library, routines);
        DataFlow dataFlow(frame, calls, controlFlow, updates);
        calls.receiveArguments(function);
        for (auto &[block, contents] : original) {
            controlFlow.enter(*block, frame);
            for (Instruction *instruction : contents) {
                emit.SetInsertPoint(instruction);
                dataFlow.visit(instruction);
            }
            controlFlow.leave(*block, frame);
        }
        controlFlow.connectPhis(frame);
    }

    void registerModule() {
        for (const char *marker : {CURRENT_SITE, RESUME_AT})
            if (Function *function = module.getFunction(marker))
                while (!function->use_empty())
                    cast<Instruction>(function->user_back())->eraseFromParent();
        std::string text;
        raw_string_ostream(text) << json::Value(std::move(descriptions));
        auto *constructor = Function::Create(FunctionType::get(emit.getVoidTy(), false), Function::InternalLinkage,
                                             "hotloop.register", module);
        emit.SetInsertPoint(BasicBlock::Create(module.getContext(), "", constructor));
        emit.SetCurrentDebugLocation({});
        emit.runtime("hotloop_register_module", emit.getVoidTy(), {moduleRecord, emit.CreateGlobalString(text)});
        emit.CreateRetVoid();
        appendToGlobalCtors(module, constructor, 0);
    }
};

// flang takes no options for a plugin, so the settings come from the environment.
struct TaintPass : PassInfoMixin<TaintPass> {
    static bool isRequired() { return true; }

    PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
        const char *table = getenv("HOTLOOP_TAINT_ROUTINES"), *labelBytes = getenv("HOTLOOP_TAINT_LABEL_BYTES");
        if (!table || !labelBytes)
            report_fatal_error("hotloop: the taint pass is not configured", false);
        auto &ofFunctions = analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
        Instrumenter(module, ofFunctions, table, atoi(labelBytes)).run();
        if (verifyModule(module, &errs()))
            report_fatal_error("hotloop: the taint pass cannot instrument this file", false);
        return PreservedAnalyses::none();
    }
};
} // namespace hotloop

extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "hotloop", "1", [](llvm::PassBuilder &builder) {
                builder.registerPipelineStartEPCallback([](llvm::ModulePassManager &passes, llvm::OptimizationLevel) {
                    passes.addPass(hotloop::TaintPass());
                });
            }};
}
