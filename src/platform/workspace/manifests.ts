const NAMES = [
  // JavaScript
  'package.json',
  'package-lock.json',
  'npm-shrinkwrap.json',
  'yarn.lock',
  'pnpm-lock.yaml',
  'pnpm-workspace.yaml',
  'bun.lock',
  'bun.lockb',
  'deno.json',
  'deno.lock',
  // Python
  'pyproject.toml',
  'setup.py',
  'setup.cfg',
  'Pipfile',
  'Pipfile.lock',
  'poetry.lock',
  'pdm.lock',
  'uv.lock',
  'pixi.toml',
  'pixi.lock',
  'environment.yml',
  'environment.yaml',
  // Go and Rust
  'go.mod',
  'go.sum',
  'go.work',
  'Cargo.toml',
  'Cargo.lock',
  // The JVM
  'pom.xml',
  'build.gradle',
  'build.gradle.kts',
  'settings.gradle',
  'settings.gradle.kts',
  'libs.versions.toml',
  'build.sbt',
  // Others
  'Gemfile',
  'Gemfile.lock',
  'composer.json',
  'composer.lock',
  'mix.exs',
  'mix.lock',
  'Package.swift',
  'Package.resolved',
  'pubspec.yaml',
  'pubspec.lock',
  'packages.lock.json',
  'Directory.Packages.props',
  'conanfile.txt',
  'conanfile.py',
  'vcpkg.json',
  'lake-manifest.json',
  'packages.yml',
  'package-lock.yml',
];

const PATTERN = /(^|\/)(([^/]*requirements|constraints)[^/]*|requirements\/[^/]+)\.(txt|in)$|\.([cf]sproj|gemspec)$/;

/** Whether a change to this file can change what `setup` installs. */
export function isManifest(path: string): boolean {
  return NAMES.includes(path.slice(path.lastIndexOf('/') + 1)) || PATTERN.test(path);
}
