import Lean.Data.Json
import Lean.Environment
import Lean.Util.FoldConsts
open Lean System

/-!
Runs beside the candidate's code, so nothing that it writes is trusted. It turns the compiled `Subject` into plain
data for `Judge.lean`: one JSON array a line, each a term or a declaration. Terms are numbered from 0 as they come,
and a declaration follows all that it uses.
-/

structure Context where
  env : Environment
  libraries : NameSet
  output : IO.FS.Handle

structure State where
  terms : Std.HashMap Expr Nat := {}
  declared : NameSet := {}

abbrev ExportM := ReaderT Context (StateRefT State IO)

def emit (fields : Array Json) : ExportM Unit := do (← read).output.putStrLn (Json.arr fields).compress

def nameParts : Name → Array Json
  | .anonymous => #[]
  | .str parent part => (nameParts parent).push part
  | .num parent part => (nameParts parent).push part

def name (value : Name) : Json := .arr (nameParts value)

def level : Level → Json
  | .zero | .mvar _ => .arr #["zero"]
  | .succ a => .arr #["succ", level a]
  | .max a b => .arr #["max", level a, level b]
  | .imax a b => .arr #["imax", level a, level b]
  | .param parameter => .arr #["param", name parameter]

def emitTerm (e : Expr) (fields : Array Json) : ExportM Json := do
  emit fields
  modifyGet fun state => (toJson state.terms.size, { state with terms := state.terms.insert e state.terms.size })

partial def term (e : Expr) : ExportM Json := do
  if let some index := (← get).terms[e]? then return index
  match e with
  | .mdata _ inner => term inner
  | .bvar index => emitTerm e #["bvar", index]
  | .sort u => emitTerm e #["sort", level u]
  | .const constant us => emitTerm e #["const", name constant, toJson (us.map level)]
  | .app function argument => emitTerm e #["app", ← term function, ← term argument]
  | .lam _ type body _ => emitTerm e #["fun", ← term type, ← term body]
  | .forallE _ type body _ => emitTerm e #["forall", ← term type, ← term body]
  | .letE _ type value body _ => emitTerm e #["let", ← term type, ← term value, ← term body]
  | .lit (.natVal value) => emitTerm e #["nat", value]
  | .lit (.strVal value) => emitTerm e #["string", value]
  | .proj type index value => emitTerm e #["proj", name type, index, ← term value]
  | _ => throw (.userError "A term is not closed.")

partial def declare (constant : Name) : ExportM Unit := do
  let { env, libraries, .. } ← read
  let (some info, some module) := (env.find? constant, env.getModuleIdxFor? constant) | return
  if (← get).declared.contains constant || libraries.contains env.header.modules[module]!.module then return
  modify fun state => { state with declared := state.declared.insert constant }
  let levels := toJson (info.levelParams.map name)
  let withValue (kind : String) (value : Expr) : ExportM Unit := do
    for used in info.getUsedConstantsAsSet do declare used
    emit #[kind, name constant, levels, ← term info.type, ← term value]
  match info with
  | .thmInfo info => withValue "theorem" info.value
  | .defnInfo info => withValue "def" info.value
  | .opaqueInfo info => withValue "opaque" info.value
  | .axiomInfo _ => emit #["axiom", name constant]
  | .ctorInfo info => declare info.induct
  | .recInfo info => info.all.forM declare
  | .quotInfo _ => pure ()
  | .inductInfo info =>
    let types := info.all.filterMap fun member => (env.find? member).map (·.inductiveVal!)
    let constructors (type : InductiveVal) := type.ctors.filterMap env.find?
    modify fun state => { state with declared := info.all.foldl (·.insert ·) state.declared }
    for type in types do
      for e in type.type :: (constructors type).map (·.type) do e.getUsedConstants.forM declare
    let members ← types.mapM fun type => do
      let signatures ← (constructors type).mapM fun it => return Json.arr #[name it.name, ← term it.type]
      return Json.arr #[name type.name, ← term type.type, toJson signatures]
    emit #["inductive", toJson members, levels, (info.numParams : Json)]

def main (arguments : List String) : IO Unit := do
  let [folder, librariesFile] := arguments | throw (.userError "usage: Export.lean FOLDER LIBRARIES")
  searchPathRef.modify (FilePath.mk folder :: ·)
  let env ← importModules #[{ module := `Subject }] {}
  let libraries := (← IO.FS.lines librariesFile).foldl (·.insert ·.toName) ({} : NameSet)
  let output ← IO.FS.Handle.mk (FilePath.mk folder / "proof.jsonl") .write
  let own := env.header.moduleData.back!.constants.filter fun info => !(privateToUserName info.name).isInternal
  (own.forM (declare ·.name)).run { env, libraries, output } |>.run' {}
  output.flush
