import Lean.Environment
open Lean System

/--
Runs on the base commit. Lists the modules that `Subject` imports from the toolchain and from Lake's packages. The
judge has its own copies of them, so a proof may refer to their contents without spelling them out.
-/
def main (arguments : List String) : IO Unit := do
  let [folder] := arguments | throw (.userError "usage: Libraries.lean FOLDER")
  searchPathRef.modify (FilePath.mk folder :: ·)
  let env ← importModules #[{ module := `Subject }] {}
  let ownBuild := ((← IO.currentDir) / ".lake" / "build").toString
  let libraries ← env.header.moduleNames.filterM fun module =>
    return module != `Subject && !(← findOLean module).toString.startsWith ownBuild
  IO.FS.writeFile (FilePath.mk folder / "libraries.txt") ("\n".intercalate (libraries.toList.map toString))
