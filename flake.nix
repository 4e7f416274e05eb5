{
  description = "A terminal multiplexer for people who run many AI coding agents at once";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      inherit (nixpkgs) lib;
      systems = [ "x86_64-linux" "aarch64-linux" "aarch64-darwin" ];
      forEachSystem = make: lib.genAttrs systems (system: make nixpkgs.legacyPackages.${system});
      readToml = path: builtins.fromTOML (builtins.readFile path);
    in
    {
      packages = forEachSystem (pkgs: {
        default = pkgs.rustPlatform.buildRustPackage {
          pname = "muster";
          inherit ((readToml ./Cargo.toml).workspace.package) version;
          src = self;
          cargoLock.lockFile = ./Cargo.lock;
          cargoBuildFlags = [ "--package" "muster-mux" ];
          # The tests need /usr/bin and an SSH server, which the build sandbox lacks.
          doCheck = false;

          nativeBuildInputs = [ pkgs.installShellFiles ];
          postInstall = ''
            $out/bin/muster reference --man man
            installManPage man/*.1
            installShellCompletion --cmd muster \
              --bash <($out/bin/muster completion bash) \
              --zsh <($out/bin/muster completion zsh) \
              --fish <($out/bin/muster completion fish)
          '';

          meta = {
            inherit ((readToml ./crates/muster/Cargo.toml).package) description;
            license = [ lib.licenses.mit lib.licenses.asl20 ];
            mainProgram = "muster";
            platforms = systems;
          };
        };
      });

      devShells = forEachSystem (pkgs: {
        default = pkgs.mkShell {
          packages = with pkgs; [ cargo clippy git just mypy openssh python3 ruff rustc rustfmt tmux ];
        };
      });
    };
}
